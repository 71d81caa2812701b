"""ODEBench's true forms with unknown constants: python -m benchmarks.odebench FOLDER [seed] [system ...]

Each system is seen once, from its first start, with 5% proportional noise, and fitted with the default
settings and no guesses. It is fitted again with every state, every constant and time in a random unit, and
with true hints, which must do no harm.
"""

import json
import re
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

import pycc_widgets as pw
from benchmarks.scoring import row, warm_up

NOISE, SECONDS, DECADES = 0.05, 30, 6
# A fit reaches the noise if it misses each state's samples by under this times the noise.
MARGIN = 1.1
CASES = {
    "As published": (0,),
    "In random units": (DECADES,),
    "With the truth as guesses": (0, "{name} ~ {value}"),
    "With the true signs as bounds": (0, "{name} {side} 0"),
}
_FUNCTIONS = {name: getattr(np, name) for name in ("sin", "cos", "tan", "exp", "log", "abs")}


def right_sides(system):
    return [re.sub(r"cot\((\w+)\)", r"(1/tan(\1))", side).replace("Abs", "abs") for side in system["rhs"]]


def solved(system):
    """The times, and the states (states, times)."""
    sides = [compile(side.replace("^", "**"), "", "eval") for side in right_sides(system)]
    known = _FUNCTIONS | {f"c_{at}": value for at, value in enumerate(system["consts"])}

    def rates(_, state):
        return [eval(side, known, {f"x_{at}": x for at, x in enumerate(state)}) for side in sides]

    times = np.linspace(*system["t_span"], system["n_points"])
    start = system["init"][0]
    return times, solve_ivp(rates, system["t_span"], start, "LSODA", times, rtol=1e-10, atol=1e-12).y


def skeleton(system, units):
    """`units` maps a name to the factor on its values; the skeleton converts back with known numbers."""

    def converted(match):
        name = match[0].replace("_", "")
        return name if units[name] == 1 else f"({name}*{1 / units[name]:g})"

    equations = []
    for at, side in enumerate(right_sides(system)):
        side, factor = re.sub(r"[xc]_\d+", converted, side), units[f"x{at}"] / units["t"]
        equations.append(f"x{at}' = {side}" if factor == 1 else f"x{at}' = {factor:g}*({side})")
    return "; ".join(equations)


def attempt(system, seed, decades, hint=""):
    """Whether it reached the noise and converged, its CPU time and outcome. Each constant gets `hint`."""
    random = np.random.default_rng([seed, system["id"]])
    times, truth = solved(system)
    seen = truth * (1 + NOISE * random.standard_normal(truth.shape))
    states = [f"x{at}" for at in range(system["dim"])]
    names = ["t", *states, *(f"c{at}" for at in range(len(system["consts"])))]
    units = {name: 10.0 ** random.integers(-decades, decades + 1) for name in names}
    table = pd.DataFrame({name: units[name] * v for name, v in zip(names, (times, *seen), strict=False)})
    start = time.process_time()
    try:
        study = pw.Study(skeleton(system, units), table)
        for at, value in enumerate(system["consts"] if hint else ()):
            if f"c_{at}" in " ".join(system["rhs"]):
                study.assume(hint.format(name=f"c{at}", value=value, side=">" if value > 0 else "<"))
        trial = study.fit(seconds=SECONDS)
    except pw.PyccError as error:
        return (False, False), time.process_time() - start, str(error)
    misses = (trial.states[0][states] - table[states]).to_numpy().T / [[units[name]] for name in states]
    excess = np.sqrt(np.mean(misses**2, axis=1) / np.mean((seen - truth) ** 2, axis=1)).max()
    outcome = f"{excess:.3g} times the noise. {trial.notes[0]}"
    return (excess < MARGIN, trial.status == "converged"), time.process_time() - start, outcome


def main(folder, seed=0, *chosen):
    path = Path(folder, "odebench", "odebench.json")
    if not path.exists():
        print(f"Skipped: {path} is not there.")
        return
    systems = [one for one in json.loads(path.read_text("utf-8")) if one["consts"]]
    systems = [one for one in systems if not chosen or str(one["id"]) in chosen]
    warm_up()
    row("Case", "Odd-numbered", "Even-numbered", "Not converged", "Median CPU time (s)", "Longest (s)")
    for label, case in CASES.items():
        reached, seconds = {}, []
        for system in systems:
            reached[system["id"]], taken, outcome = attempt(system, int(seed), *case)
            seconds.append(taken)
            if not all(reached[system["id"]]):
                print(f"  {system['id']}: {outcome} ({taken:.1f} s)", flush=True)
        halves = ([ok for number, (ok, _) in reached.items() if number % 2 == odd] for odd in (1, 0))
        counts = (f"{sum(half)} of {len(half)}" for half in halves)
        unconverged = sum(not converged for _, converged in reached.values())
        row(label, *counts, str(unconverged), f"{np.median(seconds):.2f}", f"{max(seconds):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:] or ["data"])
