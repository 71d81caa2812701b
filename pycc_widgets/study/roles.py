"""What each name in a skeleton is, given the data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..data import Recording
from ..errors import DataError
from ..model.conservation import with_laws
from ..model.events import with_events
from ..model.sentences import Hypothesis
from ..model.skeleton import Equation
from ..model.slips import check_names, typed_sentence, typed_skeleton
from ..model.system import System, assign_roles
from ..model.table import Table


@dataclass(frozen=True)
class Role:
    """What a name in the skeleton is.

    `kind` is state, input, output, curve or scalar. A state without a `column` is hidden.
    """

    name: str
    kind: str
    column: str | None = None
    arguments: tuple[str, ...] = ()


def system_of(
    equations: Sequence[Equation],
    recordings: Sequence[Recording],
    hypotheses: Sequence[Hypothesis] = (),
    tables: tuple[tuple[str, Table], ...] = (),
) -> System:
    def is_column(name: str) -> bool:
        return any(recording.column(name) is not None for recording in recordings)

    system = replace(assign_roles(equations, is_column), tables=tables)
    return with_events(with_laws(system, hypotheses), hypotheses, is_column)


def roles_of(system: System, recordings: Sequence[Recording]) -> tuple[Role, ...]:
    def bound(name: str, kind: str) -> Role:
        return Role(name, kind, next(filter(None, (r.column(name) for r in recordings)), None))

    return (
        *(bound(name, "state") for name, _ in system.states),
        *(bound(name, "input") for name in system.input_names),
        *(bound(name, "output") for name, _ in system.outputs),
        *(Role(name, "curve", arguments=arguments) for name, arguments in system.curves.items()),
        *(Role(name, "scalar") for name in system.scalars),
    )


def check_slips(
    skeleton: str, system: System, hypotheses: Sequence[Hypothesis], recordings: Sequence[Recording]
) -> None:
    """The text is checked again, since it may have come from a saved study."""
    typed_skeleton(skeleton)
    stated = [typed_sentence(hypothesis.sentence) for hypothesis in hypotheses]

    def has_column(name: str) -> bool:
        return any(
            r.column(name) not in (None, r.time_column) and (name != "t" or r.has_time) for r in recordings
        )

    check_names(system, stated, has_column)


def check_near_misses(system: System, recordings: Sequence[Recording], declared: set[str]) -> None:
    """Refuse a likely misspelling of a column.

    A name that nearly matches an unused column is a slip, unless a hypothesis `declared` what it is.
    """
    used = [*system.signals, *system.input_names, *system.events.columns]
    of_time = [name for name, arguments in system.curves.items() if arguments == ("t",)]
    for role in roles_of(system, recordings):
        if (
            role.column is not None
            or role.name in declared
            or (role.kind == "curve" and role.name not in of_time)
        ):
            continue
        for recording in recordings:
            if column := recording.near_miss(role.name, used):
                declaring = f" If it is a scalar, say so with a guess: '{role.name} ~ 1'." * (
                    role.kind == "scalar"
                )
                raise DataError(
                    f"{role.name} matches no column, but {recording.name} has an unused column {column!r}. "
                    f"Spell it that way, or bind it: Recording(data, columns={{{role.name!r}: {column!r}}})."
                    + declaring
                )
