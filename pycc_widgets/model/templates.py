"""The usual models of several fields, each with its hypotheses and the meaning of the columns it reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Template:
    """`columns` gives the skeleton's name for each meaning. `example` is one with known truth.

    `if_constant` has other hypotheses, for data in which a name's column holds one number in each run.
    """

    name: str
    use: str
    skeleton: str
    columns: Mapping[str, str]
    hypotheses: tuple[str, ...]
    example: str
    if_constant: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Template {self.name!r}, which reads {', '.join(self.columns)}. {self.use}>"


def _positive(*names: str) -> tuple[str, ...]:
    return tuple(f"{name} > 0" for name in names)


HYSTERESIS = Template(
    name="hysteresis",
    use="For a rig that imposes a displacement and measures a force, whose loops do not depend on the speed "
    "(Bouc–Wen). z is the part of the force that remembers the path.",
    skeleton="F = k*x + z\nz' = a*x' - beta*abs(x')*z - gamma*x'*abs(z)",
    columns={"displacement": "x", "force": "F"},
    hypotheses=("x is an input", *_positive("a", "beta")),
    example="damper",
)
THERMAL_NETWORK = Template(
    name="thermal network",
    use="For a heated room or part that loses heat to its surroundings through a wall. "
    "The wall stores heat too, and its temperature Tw is not measured.",
    skeleton="Ci*Ti' = P - (Ti - Tw)/Ri\nCw*Tw' = (Ti - Tw)/Ri - (Tw - Ta)/Ro",
    columns={"temperature": "Ti", "ambient": "Ta", "power": "P"},
    hypotheses=_positive("Ci", "Cw", "Ri", "Ro"),
    example="heated_room",
)
BATTERY = Template(
    name="battery",
    use="For a rested cell under pulses of current, positive on discharge. It has a series resistance, "
    "one RC branch, and an open-circuit voltage that depends on the charge q drawn since the start.",
    skeleton="V = ocv(q) - R0*I - u\nq' = I\ntau*u' = R1*I - u",
    columns={"current": "I", "voltage": "V"},
    hypotheses=("q(start) = 0", "u(start) = 0", *_positive("R1", "tau")),
    example="pulsed_cell",
)
DOSED_COMPARTMENT = Template(
    name="dosed compartment",
    use="For a drug taken by mouth, and absorbed faster than it is eliminated. Write each dose on the row of "
    "its time; one dose on every row of a run is a single dose at time 0.",
    # Exchanging the two rates gives the same concentrations, so the faster one is named.
    skeleton="A' = -ka*A\nC' = ka*A/V - ke*C\nka = ke + excess",
    columns={"concentration": "C", "dose": "Dose"},
    hypotheses=("A(start) = 0", "C(start) = 0", "A jumps by Dose", *_positive("V", "ke", "excess")),
    if_constant={"Dose": ("A(0) = Dose", "C(0) = 0", *_positive("V", "ke", "excess"))},
    example="tablets",
)
GATED_CHANNEL = Template(
    name="gated channel",
    use="For a current under voltage clamp, through channels with one gate m that has settled at the holding "
    "voltage. Half are open at Vh, and the current reverses at E.",
    skeleton="I = g*m*(V - E)\ntau*m' = 1/(1 + exp((Vh - V)/s)) - m",
    columns={"voltage": "V", "current": "I"},
    hypotheses=("m starts steady", *_positive("g", "tau")),
    example="voltage_clamp",
)
GROWTH = Template(
    name="growth",
    use="For a population, culture or tumour that slows as it grows. "
    "A straight line for the rate per head is logistic growth, and a logarithm is Gompertz's.",
    skeleton="N' = rate(N)*N",
    columns={"size": "N"},
    hypotheses=(),
    example="culture",
)
EPIDEMIC = Template(
    name="epidemic",
    use="For one wave in a closed population of N, none of them immune at first (SIR). "
    "It reads the number who are infected at each time, not the new cases.",
    skeleton="S' = -beta*S*I/N\nI' = beta*S*I/N - gamma*I",
    columns={"infected": "I"},
    hypotheses=("I(start) = I0", "S(start) = N - I0", *_positive("beta", "gamma", "N", "I0")),
    example="school",
)
REACTION = Template(
    name="reaction",
    use="For a batch in which a reactant A turns into a product B by an unknown rate law, "
    "and B may react further at first order.",
    skeleton="A' = -rate(A)\nB' = rate(A) - k*B",
    columns={"reactant": "A", "product": "B"},
    hypotheses=("rate(0) = 0",),
    example="batch",
)

_ALL = (HYSTERESIS, THERMAL_NETWORK, BATTERY, DOSED_COMPARTMENT, GATED_CHANNEL, GROWTH, EPIDEMIC, REACTION)
BY_FIELD = {template.name: template for template in _ALL}
