"""Version 1 of the study file: every JSON document in it, field by field. docs/saving.md explains them.

Files written by any earlier release must go on opening. So a new field needs a default, and a change of
meaning needs a new `VERSION`, with a conversion from the old one and a fixture of its own.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from ...model.parsing import NAME

FORMAT, VERSION = "pycc-widgets study", 1
INDEX = "study.json"

# Another document, or an array, by its name in the archive.
Member = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\.(json|npy)\Z")]
Symbol = Annotated[str, Meta(pattern=rf"\A{NAME}'*\Z")]
Count = Annotated[int, Meta(ge=0)]
Small = Annotated[int, Meta(ge=0, le=100)]
Positive = Annotated[float, Meta(gt=0)]
Parity = Literal[-1, 0, 1]
Hold = Literal["previous", "linear", "smooth"]
Method = Literal["derivative", "trajectory", "pinn"]
Range = tuple[float, float]


class Header(Struct):
    format: str
    version: Count


class Column(Struct):
    """Numbers are an `array`; a column that holds text has `cells`."""

    label: str
    array: Member | None = None
    cells: list[float | str | None] | None = None


class Recording(Struct):
    columns: list[Column]
    times: Member | None
    settings: dict[str, Any]


class Truth(Struct):
    """A curve is a formula of z1, z2, …, or failing that `samples`: an array of places and values."""

    name: str
    answer: str
    secret: bool
    scalars: dict[str, float]
    arguments: dict[str, tuple[str, ...]]
    formulas: dict[str, str]
    samples: dict[str, Member]


class Setting(Struct):
    skeleton: str
    hypotheses: tuple[str, ...]
    data: list[Member]
    holdout: list[Member]
    truth: Member | None


class Term(Struct, tag_field="kind", tag=str.lower):
    pass


class Power(Term):
    exponents: tuple[Small, ...]
    signed: bool


class Harmonic(Term):
    order: Small
    parity: Parity


class Unit(Term):
    activation: str
    centred: bool
    periodic: bool
    mirrored: bool


class Ridge(Term):
    size: Small
    activation: str


class Product(Term):
    power: Power
    axis: Small
    unit: Unit


class Blob(Term):
    size: Small


AnyTerm = Power | Harmonic | Unit | Ridge | Product | Blob


class Value(Struct):
    order: Small
    point: tuple[float, ...]
    value: float
    sentence: str


class Rules(Struct):
    """What is assumed about a curve, conventions included. A formula has fixed scalars written in."""

    curve: Symbol
    family: str
    degree: int | None
    layers: tuple[Count, ...]
    parameters: tuple[Symbol, ...]
    formula: str | None
    guesses: dict[Symbol, float]
    library: list[str]
    parity: Parity
    trend: Parity
    period: Positive | None
    sign: Literal["positive", "dissipative"] | None
    values: list[Value]
    sentence: str


class Shape(Struct):
    """A sum of `terms`, a network with `layers`, or with neither the formula in its rules, if any."""

    rules: Rules
    centre: tuple[float, ...]
    reach: tuple[Positive, ...]
    size: float
    span: tuple[Range, ...]
    limits: Range
    terms: list[AnyTerm] | None
    layers: tuple[Annotated[int, Meta(gt=0)], ...] | None


class Model(Struct):
    """`shapes` are places in the document's list of shapes."""

    scalars: tuple[Symbol, ...]
    shapes: list[Count]


class Drive(Struct):
    samples: Member
    spiked: dict[str, Count]
    looks: dict[str, Hold]
    holds: dict[str, Hold]


class Run(Struct):
    """Rows of a recording. Its clock, and its inputs' interpolation, begin at the time `origin`."""

    recording: Count
    origin: float
    rows: Member
    trust: Member
    drive: Member


class Observations(Struct):
    recordings: list[Member]
    channels: tuple[Symbol, ...]
    runs: list[Run]
    drives: list[Drive]
    chosen_holds: list[tuple[str, Hold, Hold]]
    pulsed: list[str]
    skipped: float


class Estimates(Struct):
    series: dict[str, Member]
    differentiated: bool


class Setup(Struct):
    rules: list[Rules]
    bounds: dict[Symbol, Range]
    guesses: dict[Symbol, float]
    starts: dict[Symbol, float]
    varying: list[Symbol]
    observations: Member
    estimates: list[Member]
    sizes: dict[str, Positive]
    pace: Positive
    shapes: list[Count]
    conventions: tuple[str, ...]
    angles: dict[Symbol, bool] = {}
    priors: dict[Symbol, tuple[float, Positive]] = {}
    noise: tuple[str, ...] = ()


class Problem(Struct, tag_field="method", tag=str.lower):
    """The weighting under which the fit ended. `model` is the fit's, before its curves were levelled."""

    model: Model
    converged: bool
    spread: list[float]
    noise: list[float]
    strictness: float


class Derivative(Problem):
    most_rows: Annotated[int, Meta(gt=0)] | None


class Trajectory(Problem):
    cuts: list[Member]
    continuity: list[float]
    tolerance: Positive
    colours: tuple[tuple[float, ...], ...]
    most_disturbance: float


class Network(Struct):
    """A run's trajectory is a spline with these `knots`, and its equations are posed at `points`."""

    knots: Member
    degree: Small
    levels: list[float]
    spreads: list[float]
    points: Member
    shares: Member


class Pinn(Problem):
    networks: list[Network]
    sizes: list[float]
    memory: float
    start_weight: float
    fineness: float


AnyProblem = Derivative | Trajectory | Pinn


class Fit(Struct):
    versions: dict[str, str]
    method: Method
    status: Literal["converged", "not converged", "stopped"]
    misfit: float
    steps: Count
    noise: dict[Symbol, float]
    notes: tuple[str, ...]
    shapes: list[Shape]
    setup: Setup
    model: Model
    weights: Member
    nodes: Member
    runs: list[Run]
    paths: list[Member]
    arguments: dict[Symbol, Member]
    problem: AnyProblem | None


class Moment(Struct):
    stage: str
    misfit: float
    parts: dict[str, float]
    scalars: dict[str, float]


class Frame(Struct):
    stage: str
    misfit: float
    parts: dict[str, float]
    model: Model
    variants: Count


class Settings(Struct):
    method: str
    seed: Count
    device: str
    optimizer: str
    learning_rate: float | None
    steps: int | float | None
    seconds: float
    engine: str
    loss_weights: tuple[float, float, float] | None
    collocation: int | None
    trajectory_layers: tuple[int, ...] | None


class Trial(Struct):
    """`frame_weights` holds the weights of all the frames, end to end."""

    setting: Setting
    settings: Settings
    reason: str
    seconds: float
    fit: Member
    moments: list[Moment]
    shapes: list[Shape]
    frames: list[Frame]
    frame_weights: Member


class Candidate(Struct):
    head: str
    formula: str
    constants: dict[Symbol, float]
    complexity: int
    loss: float
    score: float
    recurrence: float | None
    rounded: "Candidate | None"


class Search(Struct):
    trial: Count
    curve: Symbol
    engine: Literal["operon", "pysr"]
    candidates: list[Candidate]


class Curve(Struct):
    shape: Count
    weights: Member
    samples: Member | None


class Verdict(Struct):
    """`parts` holds the curves of each run or half, by its label."""

    outcome: Literal["pass", "fail", "undecided"]
    reason: str
    advice: str
    effect: float | None
    p: float | None
    names: tuple[str, ...]
    shapes: list[Shape]
    parts: dict[str, list[Curve]]


class Bar(Struct):
    scalar: Symbol
    run: Count | None
    stderr: float
    half_width: float


class Entry(Struct):
    """A trial, and what has been worked out about it since it was fitted."""

    trial: Member
    scores: dict[Literal["training", "holdout"], float] | None
    score: float | None
    bars: list[Bar]
    checks: dict[Literal["fit", "identifiability", "invariance", "simulation"], Member]


class Study(Header):
    """Trials are numbered from 1 in their order; `current` is 0 if there are none."""

    versions: dict[str, str]
    setting: Setting
    trials: list[Entry]
    current: Count
    searches: list[Search]
    revealed: list[str]
