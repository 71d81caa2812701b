"""Fitted curves that have a short closed form, typeset with their numbers."""

from ..study import Curve, Trial
from ..study.results.curve import law_of

_DIGITS = 5
_HIGHEST_DEGREE = 3


def laws_of(trial: Trial) -> dict[str, str]:
    """LaTeX by curve name. It loads SymPy, so keep it off the path of a click."""
    return {name: law_of(curve, _DIGITS) for name, curve in trial.curves.items() if _is_short(curve)}


def _is_short(curve: Curve) -> bool:
    record, degree = curve.record, curve.record.form.degree
    is_low_polynomial = degree is not None and degree <= _HIGHEST_DEGREE and not record.period
    return (record.is_formula or is_low_polynomial) and not (curve.by_run or record.form.table)
