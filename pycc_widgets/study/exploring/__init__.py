"""What to try next: hypotheses, the whole loop, the better of two trials, and an experiment."""

from .advising import Advising
from .comparison import Comparison
from .design import Proposal
from .exploration import ExploreProgress
from .suggestions import Suggestion

__all__ = ["Advising", "Comparison", "ExploreProgress", "Proposal", "Suggestion"]
