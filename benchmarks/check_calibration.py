"""How often the checks fail a true model, under each kind of noise.

python -m benchmarks.check_calibration [seeds] [kind ...]
"""

import sys
from collections import Counter

import numpy as np

import pycc_widgets as pw
from benchmarks.noise_systems import KINDS, TUNING
from benchmarks.scoring import row

CHECKS = ("identifiability", "invariance", "simulation", "hypothesis")
# Lower seeds were used in tuning.
FIRST = 100


def outcomes(system, kind, seed):
    """The checks' outcomes, that of the first constant's true value, and the band's share of a new path."""
    held = system.frame(kind, seed + 1000)
    study = pw.Study(system.skeleton_for(kind), system.frame(kind, seed), held)
    study.assume(*system.sentences(kind))
    trial, (name, value) = study.fit(), next(iter(system.constants.items()))
    found = {check: trial.checks[check].outcome for check in CHECKS[:-1]}
    found["hypothesis"] = study.test(f"{name} = {value}").outcome
    if kind != "random force":
        return found, np.nan
    low, high = trial.simulate(held).band("x")
    # The band leaves out the sensor's noise, which is 3% of the signal.
    reach = np.hypot((high - low) / 2, 1.96 * 0.03 * held["x"].std())
    return found, np.mean(np.abs(held["x"] - (low + high) / 2) < reach)


def main(seeds, kinds):
    row("Noise", "Fits", *(f"{check}: fail / undecided" for check in CHECKS), "Samples in the band")
    for kind in kinds:
        found, shares = zip(
            *(outcomes(one, kind, s) for one in TUNING for s in range(FIRST, FIRST + seeds)), strict=True
        )
        counts = [Counter(one[check] for one in found) for check in CHECKS]
        share = "" if np.isnan(shares).any() else f"{np.mean(shares):.0%}"
        row(kind, len(found), *(f"{count['fail']} / {count['undecided']}" for count in counts), share)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10, sys.argv[2:] or list(KINDS))
