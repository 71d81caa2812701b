"""The share of fits with hidden states that reach the noise: python -m benchmarks.hidden [SEEDS]"""

import sys
import time

import numpy as np

import pycc_widgets as pw
from benchmarks.hidden_systems import NOISE, SYSTEMS
from benchmarks.scoring import row, warm_up


def error(system, trial):
    """How far a free run lies from the noiseless truth, in units of the noise. Under a half is solved."""
    try:
        run = trial.simulate()
    except pw.PyccError:
        return np.inf
    shares = [run.nrmse.get(name, np.inf) / NOISE for name in system.measured]
    clean, noisy = system.clean(), trial.data[0]
    drawn = [np.std(noisy.values(n) - clean[n]) / (NOISE * clean[n].std()) for n in system.measured]
    return float(np.sqrt(max(np.max(np.square(shares) - np.square(drawn)), 0)))


def path_error(system, trial):
    """The same for the fitted path."""
    clean, path = system.clean(), trial.states[0]
    if trial.status != "converged":
        return np.inf
    misses = {name: path[name].to_numpy() - np.asarray(clean[name]) for name in system.measured}
    return max(np.sqrt(np.mean(miss**2)) / (NOISE * clean[name].std()) for name, miss in misses.items())


def main(seeds):
    warm_up()
    row("System", f"Paths at the noise, of {seeds}", "Free runs", "CPU time (s)")
    for system in SYSTEMS:
        errors, began = [], time.process_time()
        for seed in range(seeds):
            study = pw.Study(system.skeleton, system.frame(seed))
            study.assume(*system.hypotheses)
            try:
                trial = study.fit(seed=seed)
                errors.append((path_error(system, trial), error(system, trial)))
            except pw.PyccError:
                errors.append((np.inf, np.inf))
        seconds = (time.process_time() - began) / seeds
        row(system.name, *np.sum(np.array(errors) < 0.5, axis=0), f"{seconds:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
