"""The invariance check: do the runs, or the halves of a single one, agree on the curves and scalars?"""

import threading
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from ...errors import FitError
from ...fitting import in_parts, transferred
from ..assessment import Assessment
from ..hypothesis_tests.comparison import BLIND
from ..hypothesis_tests.f_test import evidence
from ..reference import Reference, optimised, reference_of
from ..uncertainty.functionals import Functionals, rms, typical
from ..uncertainty.posterior import UNDETERMINED, narrowed, prior_of, root_of
from ..verdict import Verdict, chance, listed, percent
from .partition import Part, parts_of, pieces_of

# Where the model misses the data anyway, parts that differ by less than this agree.
_SLIGHT = 0.02
_FAILS = 0.01
# Parts that differ by more than this share do not agree, however wide their errors are.
_WIDE = 0.25
_FEWEST_ROWS, _MOST_PARTS = 12, 12


@dataclass(frozen=True)
class _Difference:
    """`effect` and `unseen` are shares of the size: the parts' range, and the 95% error of that."""

    name: str
    p: float
    strength: float
    effect: float
    unseen: float
    values: tuple[float, ...]


def invariance(assessment: Assessment, stop: threading.Event) -> tuple[Verdict, list[Part]]:
    solution = assessment.direct(stop).solution
    assert solution is not None
    setup, model = solution.problem.setup, solution.parameters.model
    free = [name for name, shape in model.named.items() if shape.weight_count]
    is_halved = len(setup.recordings) == 1
    shared = [name for name in (*model.scalars, *free) if is_halved or name not in setup.assumed.varying]
    if not shared:
        return Verdict("undecided", "Nothing that was fitted is shared, so there is nothing to compare."), []
    labels, pieces = pieces_of(solution)
    if (
        np.bincount([p for *_, p in pieces], [len(rows) for _, rows, _ in pieces], len(labels)).min()
        < _FEWEST_ROWS
    ):
        return Verdict("undecided", "There are too few samples to fit in parts.", "Record more."), []
    together, apart = (in_parts(solution, pieces, len(labels), names) for names in ((), shared))
    if together is None or apart is None:
        raise FitError("The parts cannot be simulated separately.")
    apart = optimised(apart, stop, 10)
    reference = reference_of(apart, stop, is_changed=True)
    together = transferred(together, reference.solution)
    together = together and optimised(together, stop, 8)
    parts = parts_of(reference, labels)
    differences, freed = _differences(reference, parts, shared)
    p, misfits = evidence(reference, together, freed).p, (apart.misfit, solution.misfit)
    return _verdict(reference, differences, p, misfits, labels, is_halved), parts


def _differences(
    reference: Reference, parts: list[Part], names: list[str]
) -> tuple[list[_Difference], float]:
    """Each name's own Wald test, and how many weights the parts have of their own."""
    solution = reference.solution
    functionals = Functionals(
        solution.parameters, solution.space, {}, reference.arguments, solution.problem.setup.sizes
    )
    factor = narrowed(root_of(solution.normal), prior_of(solution, functionals))
    # Where a convention set a constant, its difference between the parts belongs to no one curve.
    found, freed, is_anchored = [], 0, bool(solution.problem.setup.conventions)
    for name in names:
        if name in solution.parameters.model.named:
            read = [functionals.curve(name, _common(parts, name), at) for at in range(len(parts))]
        else:
            read = [functionals.scalar(name, at) for at in range(len(parts))]
        values, effects = np.array([v for v, _ in read]), np.array([rows @ factor for _, rows in read])
        size, count = functionals.size(name), values.shape[1]
        gaps = (values - values.mean(axis=0)).ravel()
        doubts = (effects - effects.mean(axis=0)).reshape(values.size, -1)
        mixes, errors, _ = np.linalg.svd(doubts, full_matrices=False)
        is_tested = (errors > 1e-7 * errors.max(initial=0)) & (errors < UNDETERMINED * size * count**0.5)
        deviance = float(np.sum((gaps @ mixes[:, is_tested] / errors[is_tested]) ** 2))
        tested = int(is_tested.sum())
        p = fdtrc(tested, reference.noise.degrees_of_freedom, deviance / tested) if tested else 1.0
        # The two best known parts set how small a difference could show.
        unseen = 2 * np.hypot(*np.sort(np.median(np.linalg.norm(effects, axis=2), axis=1))[:2])
        unseen /= max(rms(values), 1e-300) if count == 1 else size
        gap = np.ptp(values - values.mean(axis=1, keepdims=True) * (is_anchored and count > 1), axis=0)
        effect, own = rms(gap) / max(rms(values), 1e-300), tuple(values[:, 0]) * (count == 1)
        found.append(_Difference(name, float(p), deviance / max(tested, 1), effect, float(unseen), own))
        freed += tested
    return found, freed


def _common(parts: list[Part], name: str) -> np.ndarray:
    """Typical places that most parts came to, or else those of them all."""
    every = [part.arguments[name] for part in parts]
    points = typical(np.concatenate(every))
    visits = np.sum(
        [
            np.all((points >= np.nanmin(own, axis=0)) & (points <= np.nanmax(own, axis=0)), axis=1)
            for own in every
        ],
        axis=0,
    )
    return points[visits == len(parts)] if np.sum(visits == len(parts)) >= 8 else points


def _verdict(
    reference: Reference,
    differences: list[_Difference],
    p: float,
    misfits: tuple[float, float],
    labels: list[str],
    is_halved: bool,
) -> Verdict:
    parts = "the two halves of the run" if is_halved else f"the {len(labels)} runs"
    blamed = sorted((one for one in differences if one.p < _FAILS), key=lambda one: -one.effect)
    blamed = [one for one in blamed if one.effect > 0.1 * blamed[0].effect] or [
        max(differences, key=lambda one: one.strength)
    ]
    worst, names = blamed[0], tuple(one.name for one in blamed)
    values = f" ({', '.join(f'{value:.4g}' for value in worst.values[:_MOST_PARTS])})" * bool(worst.values)
    sizes = f"{worst.name} by {percent(worst.effect)}{values}" + "".join(
        f", {one.name} by {percent(one.effect)}" for one in blamed[1:]
    )
    gain = (
        f"Fitted apart, the residual goes from {percent(misfits[1])} to {percent(misfits[0])} ({chance(p)})."
    )
    wanders = bool(reference.noise.systematic) or reference.noise.is_exact
    if p < _FAILS and not (wanders and worst.effect < _SLIGHT):
        advice = f"Assume '{worst.name} varies by run', or look for a term that the skeleton lacks."
        advice = (
            "Look for a term that the skeleton lacks, or for something that drifts." if is_halved else advice
        )
        return Verdict(
            "fail", f"{parts.capitalize()} differ: {sizes}. {gain}", advice, worst.effect, p, names
        )
    if p < _FAILS:
        reason = f"{parts.capitalize()} agree closely: they differ only in {sizes}. {gain}"
        return Verdict("pass", reason, "", worst.effect, p, names)
    if reference.is_far_off:
        reason = (
            f"Even fitted apart, {parts} are missed by {percent(misfits[0])}, which could hide a difference."
        )
        return Verdict("undecided", reason, "Mend the skeleton first; see the fit check.", worst.effect, p)
    blind = [one.name for one in differences if one.unseen > BLIND or one.effect > _WIDE]
    if worst.p < _FAILS and worst.effect > _WIDE:
        reason = f"{parts.capitalize()} may differ: {sizes}. {gain}"
        return Verdict("undecided", reason, "Another run would settle it.", worst.effect, p, names)
    if len(blind) == len(differences):
        reason = f"{parts.capitalize()} say too little by themselves to be compared ({chance(p)})."
        return Verdict(
            "undecided", reason, "Add a run over the same range, from another start.", worst.effect, p
        )
    remark = f" They say too little about {listed(blind)} to compare." * bool(blind)
    seen = max((one for one in differences if one.name not in blind), key=lambda one: one.effect)
    most = f"{seen.name} differs most, by {percent(seen.effect)}"
    reason = f"{parts.capitalize()} agree within their errors ({chance(p)}); {most}."
    return Verdict("pass", reason + remark, "", seen.effect, p)
