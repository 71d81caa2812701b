"""Real measurements with default settings: python -m benchmarks.real FOLDER"""

import sys
from pathlib import Path

import numpy as np

import pycc_widgets as pw
from benchmarks import measured
from benchmarks.scoring import timed, warm_up


def fitted(skeleton, data, *hypotheses):
    study = pw.Study(skeleton, data)
    study.assume(*hypotheses)
    return study.fit()


def silverbox(folder):
    parts = measured.silverbox(folder)
    trial, seconds = timed(lambda: fitted(measured.SILVERBOX, parts["training"]))
    scores = (f"{name} {1e3 * trial.simulate(part, 50).rmse['x']:.3f}" for name, part in parts.items())
    print(f"Silverbox, {seconds:.1f} s, mV: {', '.join(scores)}")


def tanks(folder):
    training, test = measured.tanks(folder)
    (earlier,), later = training.split(0.75 * training.times[-1], None)
    rows = []
    for skeleton, hypotheses in measured.TANKS:
        validation = fitted(skeleton, earlier, *hypotheses).simulate(later, 50).rmse.get("y", np.inf)
        trial = fitted(skeleton, training, *hypotheses)
        rows.append(
            (validation, *(trial.simulate(part, 50).rmse["y"] for part in (training, test)), trial.seconds)
        )
    for row in rows:
        scores = "validation {:.3f}, training {:.3f}, test {:.3f} V; {:.1f} s".format(*row)
        print(f"Tanks: {scores}", "(chosen by validation)" * (row == min(rows)))


def emps(folder):
    training, test = measured.emps(folder)
    trial, seconds = timed(lambda: fitted(measured.EMPS, training))
    friction = trial.curves["f1"](np.array([-0.1, -0.01, 0.01, 0.1])).round(1)
    print(
        f"EMPS, {seconds:.1f} s: M = {trial.scalars['M'].value:.1f} kg, N at ±0.1 and ±0.01 m/s: {friction},"
    )
    print(f"  test {1e3 * trial.simulate(test, 20).rmse['x']:.2f} mm")


def torsion_pendulum(folder):
    runs = measured.torsion_pendulum(folder)
    trial, seconds = timed(lambda: fitted(measured.TORSION, runs, "f1 varies by run", "f2 is linear"))
    print(f"Torsion pendulum, {seconds:.1f} s: k = {trial.curves['f2'](1) - trial.curves['f2'](0):.3f}")
    for run, curve in zip(runs, trial.curves["f1"].by_run, strict=True):
        speeds = np.linspace(1.5, 3, 20)
        viscous, dry = np.polyfit(speeds, (curve(speeds) - curve(-speeds)) / 2, 1)
        print(f"  {run.name}: viscous {viscous:.3f}, dry {dry:.3f}, {trial.simulate(run).rmse['x']:.3f} rad")


def lynx_and_hare(folder):
    trial, seconds = timed(lambda: fitted(measured.PREDATION, measured.lynx_and_hare(folder)))
    print(
        f"Lynx and hare, {seconds:.1f} s:", ", ".join(f"{n} {s.value:.3g}" for n, s in trial.scalars.items())
    )


def samsung_cell(folder):
    """Errors are over every row, also those that the fit distrusted."""
    study = pw.Study(data=folder / "battery" / "samsung_multipulse.csv")
    study.use_template("battery")
    for branches in (1, 2):
        if branches == 2:
            study.skeleton = study.skeleton.replace("- u", "- u - v", 1) + "\ntau2*v' = R2*I - v"
            study.assume("v(start) = 0", "R2 > 0", "tau2 > 0")
        trial, seconds = timed(study.fit)
        run = trial.simulate()
        millivolts = 1e3 * np.sqrt(np.mean((run.frame["V"] - run.measured["V"]) ** 2))
        print(f"Samsung cell, RC branches: {branches}, {seconds:.1f} s, {trial.status}: {millivolts:.2f} mV")


def carotenoids(folder):
    """Bruno et al. (2016). Each condition has its own substrate, and only some of the six reactions."""
    runs = pw.Recording.spread(
        folder / "petab" / "Bruno_JExpBot2016" / "measurementData_Bruno_JExpBot2016.tsv",
        signal="observableId",
        value="measurement",
        run="simulationConditionId",
        sigma="noiseParameters",
    )
    runs = [
        run.with_conditions({f"c{n}": float(n == at) for n in range(1, 7)}) for at, run in enumerate(runs, 1)
    ]
    skeleton = """
        obcar' = -b1; obcry' = -r1 - r2; ozea' = -z; ob10' = b1 + r1 - b2
        obio' = b1 + b2 + r2; oohb10' = r2 + z - r4
        b1 = kb1*(c2 + s*c3)*obcar; b2 = kb2*(c1 + c2 + s*c3 + c4 + c5)*ob10
        r1 = kc1*(c1 + s*c3 + c4)*obcry; r2 = kc2*(s*c3 + c4)*obcry
        r4 = kc4*(c1 + s*c3 + c4 + c5 + s*c6)*oohb10; z = k5*(c2 + s*c3 + c4 + s*c6)*ozea
    """
    starts = ("ob10(0) = a1*c1", "obcar(0) = a2*c2 + a3*c3", "obcry(0) = a4*c4", "oohb10(0) = a5*c5")
    trial = fitted(skeleton, runs, *starts, "ozea(0) = a6*c6", "obio(0) = 0", "noise is plain")
    cost = 0.0
    for run in runs:
        frame = trial.simulate(run).frame
        for name in (name for name in run.labels if name in frame and run.sigma(name) is not None):
            misses, sigma = frame[name].to_numpy() - run.values(name), run.sigma(name)
            cost += np.nansum((misses / sigma) ** 2 + np.log(2 * np.pi * sigma**2)) / 2
    print(f"Carotenoids, {trial.seconds:.1f} s: negative log-likelihood {cost:.3f} (best known: -46.688)")


if __name__ == "__main__":
    warm_up()
    for case in (silverbox, tanks, emps, torsion_pendulum, lynx_and_hare, samsung_cell, carotenoids):
        case(Path(sys.argv[1]))
