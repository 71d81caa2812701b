"""From a model and recordings to fitted parameters. Other packages import from here alone."""

from .cache import Cache, Results, cache_of, fitted_system, restored, results_of
from .changes import changes_under
from .estimators.equation_error import EquationErrorProblem
from .estimators.multiple_shooting import ShootingProblem
from .estimators.pointwise import Points
from .estimators.segments import even_cuts, fitted_paths
from .estimators.weighting import trusting
from .initial_state import estimate_start, start_of
from .lazy_torch import torch
from .new_data import trained_on, treatment_for
from .noise.autoregression import autocovariance, gain, whiten
from .noise.colour import FLOOR, Colour, colour_of, correlated, whitened
from .noise.outliers import scatter_of
from .notes import (
    AtBound,
    Caution,
    Change,
    ChangeKind,
    Convention,
    KnownAlongPath,
    Note,
    Remark,
    SlackEquations,
)
from .prepare.inputs import InputSamples, input_samples
from .prepare.observations import Run, clock, measurements, without_spikes
from .prepare.scaling import written_out
from .prepare.setup import Setup, with_numbers
from .prepare.smoothing import smooth
from .prepare.starts import LEADING_ROW, begun_like
from .prepare.treatment import Treatment
from .result import Fit, RunResult, fit_of
from .runtime import Budget, relayed, run_to_end, single_threaded
from .selection.dictionary import allows, candidates
from .selection.stepwise import finish, grow, prune
from .selection.terms import complexity, edited
from .settings import ENGINES, METHODS, OPTIMIZERS, FitSettings
from .solvers.autodiff import weight_jacobian
from .solvers.levenberg_marquardt import free_directions, levenberg_marquardt
from .solvers.parameters import Parameters
from .solvers.perturbations import Basis, Grids, add_perturbation, perturbations_along
from .solvers.problem import MotionProblem, NormalEquations, Problem, Solution, Step, Steps, solution_at
from .solvers.projection import null_basis
from .solvers.space import ParameterSpace
from .training.conservation import enforce_conservation, relax_conservation
from .training.continuation import USUAL, placed
from .training.input_choices import CLEARLY_LESS
from .training.refit import with_formula
from .training.shooting import shoot
from .training.train import train

__all__ = [
    "CLEARLY_LESS",
    "ENGINES",
    "FLOOR",
    "LEADING_ROW",
    "METHODS",
    "OPTIMIZERS",
    "USUAL",
    "AtBound",
    "Basis",
    "Budget",
    "Cache",
    "Caution",
    "Change",
    "ChangeKind",
    "Colour",
    "Convention",
    "EquationErrorProblem",
    "Fit",
    "FitSettings",
    "Grids",
    "InputSamples",
    "KnownAlongPath",
    "MotionProblem",
    "NormalEquations",
    "Note",
    "ParameterSpace",
    "Parameters",
    "Points",
    "Problem",
    "Remark",
    "Results",
    "Run",
    "RunResult",
    "Setup",
    "ShootingProblem",
    "SlackEquations",
    "Solution",
    "Step",
    "Steps",
    "Treatment",
    "add_perturbation",
    "allows",
    "autocovariance",
    "begun_like",
    "cache_of",
    "candidates",
    "changes_under",
    "clock",
    "colour_of",
    "complexity",
    "correlated",
    "edited",
    "enforce_conservation",
    "estimate_start",
    "even_cuts",
    "finish",
    "fit_of",
    "fitted_paths",
    "fitted_system",
    "free_directions",
    "gain",
    "grow",
    "input_samples",
    "levenberg_marquardt",
    "measurements",
    "null_basis",
    "perturbations_along",
    "placed",
    "prune",
    "relax_conservation",
    "relayed",
    "restored",
    "results_of",
    "run_to_end",
    "scatter_of",
    "shoot",
    "single_threaded",
    "smooth",
    "solution_at",
    "start_of",
    "torch",
    "train",
    "trained_on",
    "treatment_for",
    "trusting",
    "weight_jacobian",
    "whiten",
    "whitened",
    "with_formula",
    "with_numbers",
    "without_spikes",
    "written_out",
]
