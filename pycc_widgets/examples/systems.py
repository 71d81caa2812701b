"""Every example, in teaching order."""

from . import chemistry, circuits, fluids, mechanics, populations, templated

_free, *_known_forms = mechanics.dry_friction()
_IN_ORDER = (
    *(_free, mechanics.duffing(), mechanics.stick_slip(), mechanics.pendulum(), mechanics.two_masses()),
    *_known_forms,
    *(circuits.first_order(), circuits.van_der_pol(), circuits.static_curve()),
    *(populations.harvest(), populations.predator_prey(), populations.caution(), populations.outbreak()),
    *(chemistry.enzyme(), chemistry.brusselator(), fluids.lorenz(), fluids.kraichnan_orszag()),
    *templated.ALL,
)
EXAMPLES = {example.name: example for example in _IN_ORDER}
