"""Ten systems with hidden states, from as many fields. The truth comes from SciPy.

They were written down before the multistart was built, and first run once it was final.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

# The noise on each measured signal, as a share of its standard deviation.
NOISE = 0.02


@dataclass(frozen=True, eq=False)
class System:
    """`rates(y, u)` moves the states, `measured` gives each column from (y, u), and `drive(t)` is u."""

    name: str
    skeleton: str
    hypotheses: tuple[str, ...]
    rates: Callable
    start: tuple[float, ...]
    measured: Mapping[str, Callable]
    duration: float
    samples: int
    drive: Callable | None = None

    def clean(self):
        times, drive = np.linspace(0, self.duration, self.samples), self.drive or np.zeros_like
        states = solve_ivp(
            lambda t, y: self.rates(y, drive(t)),
            (0, self.duration),
            self.start,
            "LSODA",
            times,
            rtol=1e-10,
            atol=1e-13,
            max_step=times[1],
        ).y
        columns = {name: signal(states, drive(times)) for name, signal in self.measured.items()}
        return pd.DataFrame({"t": times, **columns, **({"u": drive(times)} if self.drive else {})})

    def frame(self, seed):
        clean, random = self.clean(), np.random.default_rng(seed)
        noise = {name: random.normal(0, NOISE * clean[name].std(), len(clean)) for name in self.measured}
        return clean.assign(**{name: clean[name] + noise[name] for name in noise})


def _waves(level, *parts):
    """A sum of sines, each given as (amplitude, period)."""
    return lambda t: level + sum(a * np.sin(2 * np.pi * t / p + at) for at, (a, p) in enumerate(parts))


def _first(y, u):
    return y[0]


SYSTEMS = (
    System(
        "pharmacology: saturable elimination, two compartments",
        "C' = u/V - vm*C/(km + C) - k12*C + k21*P; P' = k12*C - k21*P",
        ("C(0) = 0", "P(0) = 0"),
        lambda y, u: [u / 12 - 3 * y[0] / (2.5 + y[0]) - 0.9 * y[0] + 0.25 * y[1], 0.9 * y[0] - 0.25 * y[1]],
        (0, 0),
        {"C": _first},
        72,
        300,
        lambda t: 90 * np.sin(np.pi * t / 18) ** 8,
    ),
    System(
        "epidemiology: SEIR with waning immunity, from the infectious",
        "S' = w*(1e5 - S - E - I) - b*S*I; E' = b*S*I - a*E; I' = a*E - g*I",
        (),
        lambda y, u: [
            0.01 * (1e5 - sum(y)) - 6e-6 * y[0] * y[2],
            6e-6 * y[0] * y[2] - 0.3 * y[1],
            0.3 * y[1] - 0.14 * y[2],
        ],
        (99800, 120, 80),
        {"I": lambda y, u: y[2]},
        300,
        300,
    ),
    System(
        "neuroscience: FitzHugh-Nagumo, from the voltage",
        "v' = c*(v - v^3/3 - w) + u; w' = e*(v + a - b*w)",
        (),
        lambda y, u: [3 * (y[0] - y[0] ** 3 / 3 - y[1]) + u, 0.25 * (y[0] + 0.7 - 0.8 * y[1])],
        (-1, 0.4),
        {"v": _first},
        90,
        900,
        _waves(1.2, (0.8, 31), (0.4, 7.3)),
    ),
    System(
        "ecology: Rosenzweig-MacArthur, from the prey",
        "N' = r*N*(1 - N/K) - N*P/(h + N); P' = e*N*P/(h + N) - m*P",
        (),
        lambda y, u: [
            1.1 * y[0] * (1 - y[0] / 900) - y[0] * y[1] / (220 + y[0]),
            0.6 * y[0] * y[1] / (220 + y[0]) - 0.3 * y[1],
        ],
        (500, 150),
        {"N": _first},
        80,
        320,
    ),
    System(
        "electronics: a motor's winding and load, from the current",
        "L*i' = u - R*i - k*w; J*w' = k*i - f(w)",
        ("k = 0.05", "f is odd"),
        lambda y, u: [
            (u - 1.8 * y[0] - 0.05 * y[1]) / 0.012,
            (0.05 * y[0] - 1e-4 * y[1] - 0.02 * np.tanh(y[1] / 15)) / 1.5e-4,
        ],
        (0, 0),
        {"i": _first},
        3,
        1500,
        _waves(0, (8, 1.3), (3, 0.21), (1.5, 0.047)),
    ),
    System(
        "tribology: Dahl friction, from the position",
        "m*x'' + c*x' + k*x + z = u; z' = s*(x' - abs(x')*z/fc)",
        (),
        lambda y, u: [y[1], (u - 3 * y[1] - 400 * y[0] - y[2]) / 0.8, 2500 * (y[1] - abs(y[1]) * y[2] / 4)],
        (0, 0, 0),
        {"x": _first},
        8,
        1600,
        _waves(0, (6, 1.7), (4, 0.37), (2, 0.16)),
    ),
    System(
        "biotechnology: a chemostat with a free growth rate, from the biomass",
        "X' = (mu(S) - u)*X; S' = u*(10 - S) - mu(S)*X/Y",
        ("mu is increasing", "mu(0) = 0"),
        lambda y, u: [
            (0.6 * y[1] / (1.5 + y[1]) - u) * y[0],
            u * (10 - y[1]) - 0.6 * y[1] / (1.5 + y[1]) * y[0] / 0.45,
        ],
        (0.5, 8),
        {"X": _first},
        150,
        450,
        _waves(0.3, (0.17, 47), (0.08, 13)),
    ),
    System(
        "heat transfer: a radiating heater behind a slow sensor",
        "T' = a*u - b*(T - 293) - r*(T^4 - 293^4); tau*y' = T - y",
        (),
        lambda y, u: [
            0.04 * u - 0.002 * (y[0] - 293) - 1.5e-11 * (y[0] ** 4 - 293**4),
            (y[0] - y[1]) / 35,
        ],
        (293, 293),
        {"y": lambda y, u: y[1]},
        4000,
        800,
        _waves(50, (35, 1700), (15, 260)),
    ),
    System(
        "genetics: Goodwin's oscillator, from the messenger",
        "M' = v/(1 + R^10) - a*M; P' = M - b*P; R' = k*P - c*R",
        (),
        lambda y, u: [2 / (1 + y[2] ** 10) - 0.2 * y[0], y[0] - 0.15 * y[1], 0.03 * y[1] - 0.25 * y[2]],
        (0.5, 4, 1.4),
        {"M": _first},
        100,
        300,
    ),
    System(
        "electrophysiology: a gate with a free steady state, from the current",
        "tau*n' = f(u) - n; I = n*(u + 90)",
        ("f is positive",),
        lambda y, u: [(0.8 / (1 + np.exp(-(u + 25) / 9)) - y[0]) / 14],
        (0.02,),
        {"I": lambda y, u: y[0] * (u + 90)},
        900,
        1800,
        _waves(-30, (35, 310), (20, 67), (8, 19)),
    ),
)
