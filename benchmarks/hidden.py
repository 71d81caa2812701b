"""The share of fits with hidden states that reach the noise: python -m benchmarks.hidden [SEEDS]"""

import sys
import time

import numpy as np

import pycc_widgets as pw
from benchmarks.hidden_systems import NOISE, SYSTEMS
from benchmarks.scoring import warm_up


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


def main(seeds):
    warm_up()
    for system in SYSTEMS:
        errors, began = [], time.process_time()
        for seed in range(seeds):
            study = pw.Study(system.skeleton, system.frame(seed))
            study.assume(*system.hypotheses)
            try:
                errors.append(error(system, study.fit(seed=seed)))
            except pw.PyccError:
                errors.append(np.inf)
        seconds = (time.process_time() - began) / seeds
        solved = sum(one < 0.5 for one in errors)
        print(f"{system.name}: {solved} of {seeds}, {seconds:.1f} s of CPU each", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
