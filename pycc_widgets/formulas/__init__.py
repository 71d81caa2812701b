"""From a fitted curve to a ranked list of formulas. The search itself, in finder.py, needs PyTorch."""

from ..fitting import ENGINES
from .candidate import Candidate, SearchProgress
from .settings import LOSSES, OPERATORS, SearchError, SearchSettings

__all__ = ["ENGINES", "LOSSES", "OPERATORS", "Candidate", "SearchError", "SearchProgress", "SearchSettings"]
