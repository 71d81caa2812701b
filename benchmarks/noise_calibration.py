"""How often ranges hold the truth, and verdicts are right, under each kind of noise with none stated.

python -m benchmarks.noise_calibration [--seeds 100] [--curves 25] [--held-out] [--kinds even counts]
"""

import argparse
import time
from collections import defaultdict

import numpy as np

import pycc_widgets as pw
from benchmarks.noise_systems import HELD_OUT, KINDS, TUNING
from benchmarks.scoring import row

SHARES = ("Intervals cover", "Bands cover", "Fit check fails", "True hypothesis fails")


def study_of(system, kind, seed, *sentences, is_free=False):
    study = pw.Study(system.skeleton_for(kind, is_free=is_free), system.frame(kind, seed))
    study.assume(*system.sentences(kind), *sentences)
    return study


def of_constants(system, kind, seed):
    """Each measure's name and value on one draw of the noise."""
    trial, told = study_of(system, kind, seed).fit(), study_of(system, kind, seed, *KINDS[kind]).fit()
    for name, truth in system.constants.items():
        low, high = trial.scalars[name].interval
        yield "Intervals cover", low <= truth <= high
        yield f"errors of {name}", (trial.scalars[name].value - truth, told.scalars[name].value - truth)
    yield "Fit check fails", trial.checks["fit"].outcome == "fail"


def of_curve(system, kind, seed):
    study, places = study_of(system, kind, seed, is_free=True), system.places(kind, seed)
    low, high = study.fit().curves["f"].band(places)
    yield "Bands cover", np.mean((low <= system.curve(places)) & (system.curve(places) <= high))
    yield "True hypothesis fails", study.test(system.truth).outcome == "fail"


def summary(found, systems, kind):
    """Percentages, and the geometric mean over the constants of their RMS errors over those when told."""
    cells = [[value for system in systems for value in found[system.name, kind, name]] for name in SHARES]
    errors = [found[s.name, kind, f"errors of {name}"] for s in systems for name in s.constants]
    ratios = [np.divide(*np.linalg.norm(pairs, axis=0)) for pairs in errors]
    shares = (f"{100 * np.mean(cell):.1f}" if cell else "" for cell in cells)
    return (*shares, f"{np.exp(np.mean(np.log(ratios))):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--curves", type=int, default=100, help="how many of the seeds also fit a free curve")
    parser.add_argument("--first", type=int, default=1000, help="the first seed; tuning used lower ones")
    parser.add_argument("--kinds", nargs="+", default=list(KINDS), choices=list(KINDS))
    parser.add_argument("--held-out", action="store_true", help="add the systems kept out of tuning")
    asked, found = parser.parse_args(), defaultdict(list)
    systems = TUNING + HELD_OUT * asked.held_out
    for kind in asked.kinds:
        for system in systems:
            for seed in range(asked.seeds):
                for measure in (of_constants, *(of_curve,) * (seed < asked.curves)):
                    for name, value in measure(system, kind, asked.first + seed):
                        found[system.name, kind, name].append(value)
        row(kind, *SHARES, "Errors over told", f"{time.process_time():.0f} s")
        for system in systems:
            row(system.name, *summary(found, [system], kind))
        row("All", *summary(found, systems, kind))


if __name__ == "__main__":
    main()
