"""What to try next: hypotheses, the whole loop, the better of two trials, and an experiment."""

from ..suggestions import Suggestion
from .comparison import Comparison
from .design import Proposal
from .exploration import ExploreProgress

__all__ = ["Comparison", "ExploreProgress", "Proposal", "Suggestion"]
