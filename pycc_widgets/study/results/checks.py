"""A trial's four checks, each made on first use and kept."""

import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from ...data import Recording
from ...display import listing, table
from ...errors import FitError, PyccError, UnknownName
from ...fitting import single_threaded
from ...verdicts import Assessment, Stopped, Verdict
from ...verdicts.assessment import NEVER
from ..request import Request
from ..simulating.simulation import Simulation
from .curve import curves_of

if TYPE_CHECKING:
    from ...verdicts.checks.prediction import Forecast

NAMES = ("fit", "identifiability", "invariance", "simulation")
_QUICKEST_FIRST = ("identifiability", "fit", "simulation", "invariance")


class Checks(Mapping[str, Verdict]):
    """`known` holds those made so far."""

    def __init__(
        self,
        assessment: Assessment,
        request: Request,
        simulate: Callable[[Recording], Simulation],
    ) -> None:
        self._assessment, self._request, self._simulate = assessment, request, simulate
        self.known: dict[str, Verdict] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(NAMES)

    def __len__(self) -> int:
        return len(NAMES)

    def __contains__(self, name: object) -> bool:
        return name in NAMES

    def __getitem__(self, name: str) -> Verdict:
        if name not in NAMES:
            raise UnknownName(f"There is no check {name!r}. The checks are: {', '.join(self)}.")
        return self._made(name, NEVER)

    def work(self, stop: threading.Event) -> Generator[dict[str, Verdict], None, dict[str, Verdict]]:
        """Those made so far, after each one. A check that is stopped leaves nothing behind."""
        try:
            for name in _QUICKEST_FIRST:
                yield dict(self.known)
                if not stop.is_set():
                    self._made(name, stop)
            yield dict(self.known)
            self._assessment.score(stop)
        except Stopped:
            pass
        return dict(self.known)

    def _made(self, name: str, stop: threading.Event) -> Verdict:

        makers = {
            "fit": self._fit,
            "identifiability": self._identifiability,
            "invariance": self._invariance,
            "simulation": self._simulation,
        }
        if name not in self.known:
            try:
                with single_threaded():
                    self.known[name] = makers[name](stop)
            except FitError as error:
                self.known[name] = Verdict("undecided", f"The check could not be made. {error}")
        return self.known[name]

    def _fit(self, stop: threading.Event) -> Verdict:
        from ...verdicts.checks.adequacy import adequacy

        return adequacy(self._assessment, stop).verdict

    def _identifiability(self, stop: threading.Event) -> Verdict:
        from ...verdicts.checks.identifiability import identifiability

        return identifiability(self._assessment, self._request.system, self._request.assumed, stop)

    def _invariance(self, stop: threading.Event) -> Verdict:
        from ...verdicts.checks.invariance import invariance

        verdict, parts = invariance(self._assessment, stop)
        return replace(
            verdict, parts={p.label: dict(curves_of(p.parameters, (), p.arguments)) for p in parts}
        )

    def _simulation(self, stop: threading.Event) -> Verdict:
        from ...verdicts.checks.prediction import prediction

        forecasts = []
        for recording in self._request.holdout:
            self._assessment.errors(stop)
            try:
                run = self._simulate(recording)
            except PyccError as error:
                return Verdict("undecided", f"{recording.name} cannot be simulated. {error}")
            if stop.is_set():
                raise Stopped
            forecasts.append(_forecast(recording.name, run))
        return prediction(self._assessment, forecasts, stop)

    def _rows(self) -> list[tuple[str, str]]:
        return [(name, repr(verdict)) for name, verdict in self.items()]

    def __repr__(self) -> str:
        return listing("Checks", self._rows())

    def _repr_html_(self) -> str:
        return table("Checks", self._rows())


def _forecast(name: str, run: Simulation) -> "Forecast":
    from ...verdicts.checks.prediction import Forecast

    assert run.measured is not None
    bands = {key: run.model_error(key) for key in run.rmse}
    misses = {key: (run.measured[key] - run.frame[key]).to_numpy()[run.window :] for key in run.rmse}
    return Forecast(
        name,
        run.status == "ok",
        run.message,
        run.rmse,
        run.nrmse,
        run.horizon is not None,
        bands,
        run.outside,
        misses,
    )
