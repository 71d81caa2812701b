"""Basis functions added to a curve. A linearisation has a Jacobian column for the amplitude of each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ...model.model import Model
from ...simulation.integrator import Experiment, Perturbations, known_along


@dataclass(frozen=True, eq=False)
class Basis:
    """`values` maps (samples, arguments) to (samples, count). It serves curves that no grid can cover."""

    count: int
    values: Callable[[np.ndarray], np.ndarray]

    def __len__(self) -> int:
        return self.count


# By curve: the nodes of hat functions of its one argument, or a basis for its several.
Grids = Mapping[str, np.ndarray | Basis]


def perturbations_along(
    grids: Grids, model: Model, weights: np.ndarray, experiment: Experiment, path: np.ndarray
) -> Perturbations:
    """Along a known path (rows, signals), a basis of several arguments is a table against time."""
    known = known_along(model, weights, experiment, path)
    tables = {
        site: basis.values(model.site_arguments(site, known, weights))
        for site in model.system.sites
        if isinstance(basis := grids.get(site.name), Basis)
    }
    return Perturbations(grids, known["t"], tables)


def add_perturbation(
    table: np.ndarray, perturbation: np.ndarray | Basis, places: np.ndarray, effects: np.ndarray
) -> None:
    """Add to `table` (columns, samples) the basis at `places` (samples, arguments), times `effects`."""
    places = np.nan_to_num(places)
    if isinstance(perturbation, Basis):
        table[: len(perturbation)] += perturbation.values(places).T * effects
        return
    position = np.interp(places[:, 0], perturbation, np.arange(len(perturbation)))
    below, samples = np.minimum(position.astype(int), len(perturbation) - 2), np.arange(len(effects))
    table[below, samples] += effects * (below + 1 - position)
    table[below + 1, samples] += effects * (position - below)
