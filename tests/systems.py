"""Data with known truth, from SciPy."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

import pycc_widgets as pw

DUFFING = "x'' + c*x' + k*x + b*x^3 = F"
FREE = "x'' + f1(x') + f2(x) = F"
DUFFING_SCALARS = {"c": 0.3, "k": 1.0, "b": 0.2}


def solve(rates, start, times, **options):
    options = {"method": "LSODA", "rtol": 1e-11, "atol": 1e-13} | options
    return solve_ivp(rates, (times[0], times[-1]), start, t_eval=times, **options).y


def force(t):
    return np.cos(1.2 * t) + 0.5 * np.sin(0.37 * t)


def oscillator(times, f1=lambda v: 0.3 * v, f2=lambda x: x + 0.2 * x**3, drive=force, start=(0, 0)):
    x, _ = solve(lambda t, y: [y[1], drive(t) - f1(y[1]) - f2(y[0])], start, times)
    return pd.DataFrame({"t": times, "x": x, "F": drive(times)})


@cache
def _duffing():
    return oscillator(np.arange(3001) * 0.02)


def duffing(noise=0.0, seed=0):
    return noisy(_duffing(), seed, x=noise)


def noisy(frame, seed=0, **levels):
    random = np.random.default_rng(seed)
    return frame.assign(**{name: frame[name] + random.normal(0, s, len(frame)) for name, s in levels.items()})


def fit(skeleton, data, *hypotheses, **settings):
    study = pw.Study(skeleton, data)
    study.assume(*hypotheses)
    return study.fit(**settings)


def values(trial):
    return {name: scalar.value for name, scalar in trial.scalars.items()}


def curve_error(curve, truth):
    """RMSE over the curve's domain, as a share of the truth's standard deviation there."""
    grid = np.linspace(*curve.domain, 1000)
    return np.sqrt(np.mean((curve(grid) - truth(grid)) ** 2)) / truth(grid).std()


def dosed(amounts=(50, 50, 80, 30), seed=0):
    """C' = -0.15*C, where C jumps by a tenth of each dose. They are 12 apart, and follow their samples."""
    t, doses = np.arange(97) / 2, np.full(97, np.nan)
    doses[:96:24] = amounts
    exact = sum(np.where(t > 12 * n, d / 10 * np.exp(-0.15 * (t - 12 * n)), 0) for n, d in enumerate(amounts))
    return pd.DataFrame({"t": t, "C": exact + np.random.default_rng(seed).normal(0, 0.02, 97), "Dose": doses})


def oral_dose_by_scipy(path):
    """ka, V and ke, from the closed form for a single dose."""
    table = pd.read_csv(path)

    def misses(point):
        (ka, volume, ke), t = point, table["Time"]
        return table["Dose"] * ka / volume / (ka - ke) * (np.exp(-ke * t) - np.exp(-ka * t)) - table["conc"]

    return least_squares(misses, [1, 1, 0.1]).x
