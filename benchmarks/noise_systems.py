"""Systems from six fields, and each kind of noise on them. The truth never comes from our own integrator.

The noise model was tuned on `TUNING`. `HELD_OUT` was written down with it, and first run once it was final.
Every signal is positive, so that it can also be counted or summed.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.integrate import odeint
from scipy.signal import lfilter

# Each kind of noise, with the sentences that tell a fit the truth.
KINDS = {
    "even": ("noise is plain",),
    "proportional": ("noise on x is proportional",),
    "counts": ("noise on x is counts",),
    "cumulative": ("noise on total is cumulative",),
    "correlated": ("noise on x is even", "noise on x is correlated"),
    "heavy-tailed": ("noise on x is even", "noise on x is heavy-tailed"),
    "noisy input": ("noise on x is even", "u is noisy"),
    "random force": ("noise on x is even", "x is disturbed"),
    "steps between samples": ("noise on x is even", "u steps between samples"),
}
SAMPLES = 400
_SUBSTEPS = 10


@dataclass(frozen=True, eq=False)
class System:
    """`rates(y, u, **constants)` has x first; the random force acts on the rate of `y[forced]`.

    `free` is the skeleton with one term as the curve f, which is `curve` and for which `truth` holds.
    """

    name: str
    skeleton: str
    rates: Callable
    constants: Mapping[str, float]
    start: tuple[float, ...]
    duration: float
    free: str
    curve: Callable
    truth: str
    forced: int = 0

    @property
    def times(self):
        return np.linspace(0, self.duration, SAMPLES)

    def drive(self, t):
        phase = 2 * np.pi * t / self.duration
        return 1 + 0.6 * np.sin(2.3 * phase) + 0.35 * np.sin(7.1 * phase + 1)

    def solve(self, drive, start, times):
        """The states, and last the integral of x."""

        def rates(y, t):
            return [*self.rates(y[:-1], drive(t), **self.constants), y[0]]

        return odeint(rates, start, times, rtol=1e-10, atol=1e-12)

    def sentences(self, kind):
        """What is known whatever the noise: a total starts from nothing."""
        return ("total(0) = 0",) * (kind == "cumulative")

    def skeleton_for(self, kind, *, is_free=False):
        return (self.free if is_free else self.skeleton) + "; total' = x" * (kind == "cumulative")

    def places(self, kind, seed):
        """50 even points between the 5th and 95th percentiles of x."""
        x = _exact(self)[:, 0] if kind == "cumulative" else self.frame(kind, seed)["x"]
        return np.linspace(*np.percentile(x, [5, 95]), 50)

    def frame(self, kind, seed):
        random, t = np.random.default_rng([seed, *(self.name + kind).encode()]), self.times
        exact, u, white = _exact(self), self.drive(t), random.normal(size=SAMPLES)
        x = exact[:, 0]
        size = 0.03 * x.std()
        if kind == "cumulative":
            unit = exact[-1, -1] / 40_000
            counts = random.poisson(np.diff(exact[:, -1], prepend=0) / unit)
            return pd.DataFrame({"t": t, "total": unit * np.cumsum(counts), "u": u})
        if kind == "proportional":
            x = x * (1 + 0.03 * white)
        elif kind == "counts":
            x = random.poisson(x * 300 / x.mean()) * x.mean() / 300
        elif kind == "correlated":
            x = x + size * lfilter([1], [1, -0.8], white * np.append(1, np.full(SAMPLES - 1, 0.6)))
        elif kind == "heavy-tailed":
            x = x + size * random.standard_t(2.5, SAMPLES)
        elif kind == "noisy input":
            x, u = x + size * white / 3, u + 0.1 * u.std() * random.normal(size=SAMPLES)
        elif kind == "random force":
            x = self._forced(random) + size * white
        elif kind == "steps between samples":
            x, u = self._stepped(random)
            x = x + size * white / 3
        else:
            x = x + size * white
        return pd.DataFrame({"t": t, "x": x, "u": u})

    def _forced(self, random):
        """By Heun's method. Left to add up, the force would move its state by half its spread in a run."""
        t = np.linspace(0, self.duration, (SAMPLES - 1) * _SUBSTEPS + 1)
        step, u, y = t[1], self.drive(t), np.array(self.start, float)
        kicks = np.zeros((len(t), len(y)))
        kicks[:, self.forced] = (
            0.5 * _exact(self)[:, self.forced].std() * random.normal(size=len(t)) / len(t) ** 0.5
        )
        path = [y[0]]
        for at in range(len(t) - 1):
            rates = np.array(self.rates(y, u[at], **self.constants))
            ahead = np.array(self.rates(y + step * rates + kicks[at], u[at + 1], **self.constants))
            y = y + step * (rates + ahead) / 2 + kicks[at]
            path.append(y[0])
        return np.array(path[::_SUBSTEPS])

    def _stepped(self, random):
        t = self.times
        edges = np.concatenate(
            [[0], self.duration * (np.arange(1, 7) + random.uniform(-0.2, 0.2, 6)) / 7, [np.inf]]
        )
        y, x, u = [*self.start, 0.0], [], []
        for (begin, end), level in zip(pairwise(edges), [0.3, 1.8, 0.6, 1.4, 0.2, 1.9, 0.8], strict=True):
            inside = t[(t >= begin) & (t < end)]
            path = self.solve(lambda _, level=level: level, y, [begin, *inside, min(end, t[-1])])
            y, x, u = path[-1], [*x, *path[1:-1, 0]], [*u, *[level] * len(inside)]
        return np.array(x), np.array(u)


@cache
def _exact(system):
    return system.solve(system.drive, [*system.start, 0.0], system.times)


TUNING = (
    System(
        "Hardening spring",
        "x'' + c*x' + k*x + b*x^3 = u",
        lambda y, u, c, k, b: [y[1], u - c * y[1] - k * y[0] - b * y[0] ** 3],
        {"c": 0.8, "k": 1.0, "b": 0.5},
        (0.5, 0.0),
        80.0,
        "x'' + c*x' + f(x) = u",
        lambda x: x + 0.5 * x**3,
        "f is cubic",
        forced=1,
    ),
    System(
        "Heated block",
        "tau*x' + x = K*u",
        lambda y, u, tau, K: [(K * u - y[0]) / tau],
        {"tau": 40.0, "K": 25.0},
        (3.0,),
        1200.0,
        "tau*x' + f(x) = 25*u",
        lambda x: x,
        "f is linear",
    ),
    System(
        "Fed population",
        "x' = r*u*x - a*x^2",
        lambda y, u, r, a: [r * u * y[0] - a * y[0] ** 2],
        {"r": 0.6, "a": 0.002},
        (120.0,),
        60.0,
        "x' = r*u*x - f(x)",
        lambda x: 0.002 * x**2,
        "f is quadratic",
    ),
    System(
        "Saturating coil",
        "L*x' + R*x + s*x^2 = u",
        lambda y, u, L, R, s: [(u - R * y[0] - s * y[0] ** 2) / L],
        {"L": 0.02, "R": 4.0, "s": 12.0},
        (0.05,),
        0.1,
        "L*x' + f(x) = u",
        lambda x: 4 * x + 12 * x**2,
        "f is increasing",
    ),
)
HELD_OUT = (
    System(
        "Infused drug",
        "x' = g*u - V*x/(Km + x)",
        lambda y, u, g, V, Km: [g * u - V * y[0] / (Km + y[0])],
        {"g": 3.0, "V": 9.0, "Km": 8.0},
        (1.0,),
        48.0,
        "x' = 3*u - f(x)",
        lambda x: 9 * x / (8 + x),
        "f is increasing",
    ),
    System(
        "Draining tank",
        "A*x' = u - c*sqrt(x)",
        lambda y, u, A, c: [(u - c * np.sqrt(max(y[0], 0))) / A],
        {"A": 12.0, "c": 0.7},
        (1.0,),
        900.0,
        "A*x' = u - f(x)",
        lambda x: 0.7 * np.sqrt(x),
        "f is increasing",
    ),
)
