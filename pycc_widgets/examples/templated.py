"""An example for each field's template."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..model import templates
from .example import Example, Motion, Protocol


def _of(template: templates.Template, **rest: Any) -> Example:
    return Example(template.example, skeleton=template.skeleton, hypotheses=template.hypotheses, **rest)


def _steps(width: float, levels: Sequence[float]) -> Callable[[Any], Any]:
    return lambda t: np.take(np.array(levels, float), (t / width + 1e-9).astype(int), mode="clip")


def damper() -> Example:
    def rates(state: Any, speed: Any) -> tuple[Any, ...]:
        return speed, 4 * speed - 1.5 * abs(speed) * state[1] - 0.5 * speed * abs(state[1])

    def speed(t: Any) -> Any:
        return 0.15 * np.sin(t) + (0.2 + 0.15 * t) * np.cos(t)

    return _of(
        templates.HYSTERESIS,
        topic="Mechanics",
        title="A steel damper that yields",
        description="A rig moves it to and fro, ever further, and measures the force. "
        "How stiff is it before it yields (k + a), and after (k)?",
        given=("t (s)", "x (mm)"),
        measured=("F (kN)",),
        training=Motion(
            rates, {"x": 0, "z": 0}, 20, 301, speed, outputs=lambda s: {"F": 0.5 * s["x"] + s["z"]}
        ),
        scalars={"k": 0.5, "a": 4.0, "beta": 1.5, "gamma": 0.5},
    )


def heated_room() -> Example:
    def rates(s: Any) -> tuple[Any, ...]:
        loss = (s["Ti"] - s["Tw"]) / 2
        return (s["P"] - loss) / 0.5, (loss - (s["Tw"] - s["Ta"]) / 8) / 3

    inputs = {"P": _steps(6, [0, 3, 3, 0, 2, 0, 0, 4, 1, 0, 3, 0]), "Ta": _steps(12, [8, 2, 10, 0, 6, 12])}
    return _of(
        templates.THERMAL_NETWORK,
        topic="Heat",
        title="A room with heavy walls",
        description="A heater is switched for three days while the weather changes. "
        "How well do the walls insulate, and how much heat do they store?",
        given=("t (h)", "P (kW)", "Ta (°C)"),
        measured=("Ti (°C)",),
        training=Protocol(rates, {"Ti": 16, "Tw": 15}, 72, 217, inputs),
        scalars={"Ci": 0.5, "Cw": 3.0, "Ri": 2.0, "Ro": 8.0},
    )


def pulsed_cell() -> Example:
    def ocv(q: Any) -> Any:
        return 4.2 - 2.4e-4 * q + 4e-8 * q**2

    return _of(
        templates.BATTERY,
        topic="Circuits",
        title="A cell under pulses of current",
        description="The voltage drops at once, sags, and recovers in each rest. "
        "What are the resistances, and how does the open-circuit voltage fall with the charge drawn?",
        given=("t (s)", "I (A)"),
        measured=("V (V)",),
        training=Protocol(
            lambda s: (s["I"], (0.02 * s["I"] - s["u"]) / 25),
            {"q": 0, "u": 0},
            1200,
            241,
            {"I": _steps(100, [0, 3, 0, 5, 0, 2, 4, 0, 6, 0, 3, 0])},
            lambda s: {"V": ocv(s["q"]) - 0.03 * s["I"] - s["u"]},
        ),
        curves={"ocv": ocv},
        laws=("ocv(q) = 4.2 - 2.4e-4*q + 4e-8*q^2",),
        scalars={"R0": 0.03, "R1": 0.02, "tau": 25.0},
    )


def tablets() -> Example:
    def doses(t: Any) -> Any:
        given = np.zeros_like(t)
        given[np.searchsorted(t, [0, 12, 24])] = 400, 200, 200
        return given

    return _of(
        templates.DOSED_COMPARTMENT,
        topic="Biology",
        title="Three tablets, twelve hours apart",
        description="Each dose enters the gut A, which is not measured, and passes into the blood. "
        "How fast is the drug absorbed, and how fast eliminated?",
        given=("t (h)", "Dose (mg)"),
        measured=("C (mg/L)",),
        training=Protocol(
            lambda s: (-1.2 * s["A"], 1.2 * s["A"] / 30 - 0.15 * s["C"]),
            {"A": 0, "C": 0},
            48,
            97,
            {"Dose": doses},
            jumps={"A": "Dose"},
        ),
        scalars={"V": 30.0, "ke": 0.15, "excess": 1.05},
    )


def voltage_clamp() -> Example:
    def opening(voltage: Any) -> Any:
        return 1 / (1 + np.exp((-20 - voltage) / 10))

    return _of(
        templates.GATED_CHANNEL,
        topic="Biology",
        title="A potassium channel under voltage clamp",
        description="The voltage is stepped, and the current follows as the gates open and close. "
        "At which voltage are half of them open?",
        given=("t (ms)", "V (mV)"),
        measured=("I (pA)",),
        training=Protocol(
            lambda s: ((opening(s["V"]) - s["m"]) / 5,),
            {"m": opening(-50)},
            200,
            201,
            {"V": _steps(20, [-50, 20, -60, -10, -110, -30, 40, -40, 0, -70])},
            lambda s: {"I": 12 * s["m"] * (s["V"] + 85)},
        ),
        scalars={"g": 12.0, "E": -85.0, "tau": 5.0, "Vh": -20.0, "s": 10.0},
    )


def culture() -> Example:
    def rate(n: Any) -> Any:
        return 0.4 * (1 - (n / 2) ** 2)

    return _of(
        templates.GROWTH,
        topic="Biology",
        title="A culture that fills its flask",
        description="Yeast grows until it levels off. Does its rate per cell fall in a straight line, "
        "as the logistic law says?",
        given=("t (h)",),
        measured=("N (g/L)",),
        training=Motion(lambda state, _: (rate(state[0]) * state[0],), {"N": 0.1}, 16, 161),
        curves={"rate": rate},
        laws=("rate(N) = 0.4*(1 - (N/2)^2)",),
    )


def school() -> Example:
    def rates(state: Any, _: Any) -> tuple[Any, ...]:
        cases = 1.2 * state[0] * state[1] / 800
        return -cases, cases - 0.4 * state[1]

    return _of(
        templates.EPIDEMIC,
        topic="Epidemics",
        title="Influenza in a boarding school",
        description="The pupils in bed are counted four times a day. How many could have caught it, "
        "and how many does each infect at first (beta/gamma)?",
        given=("t (days)",),
        measured=("I (people)",),
        training=Motion(rates, {"S": 790, "I": 10}, 20, 81),
        scalars={"beta": 1.2, "gamma": 0.4, "N": 800.0, "I0": 10.0},
    )


def batch() -> Example:
    def rate(a: Any) -> Any:
        return 0.3 * a**2

    return _of(
        templates.REACTION,
        topic="Chemistry",
        title="A product that does not last",
        description="A turns into B, which decays in its turn. What is the order of the first step?",
        given=("t (min)",),
        measured=("A (M)", "B (M)"),
        training=Motion(
            lambda state, _: (-rate(state[0]), rate(state[0]) - 0.1 * state[1]), {"A": 2, "B": 0}, 20, 101
        ),
        curves={"rate": rate},
        laws=("rate(A) = 0.3*A^2",),
        scalars={"k": 0.1},
    )


ALL = (damper(), heated_room(), pulsed_cell(), tablets(), voltage_clamp(), culture(), school(), batch())
