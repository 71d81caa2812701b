import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pycc_widgets.errors import TextError
from pycc_widgets.formulas.algebra.functions import mirrored
from pycc_widgets.formulas.algebra.naming import Naming
from pycc_widgets.formulas.algebra.normal_form import Unusable, variables
from pycc_widgets.formulas.algebra.notation import from_engine, to_node
from pycc_widgets.formulas.algebra.template import Template, values
from pycc_widgets.formulas.search.constraints import has_pole
from pycc_widgets.model.curves.record import CurveRecord
from pycc_widgets.model.hypotheses.sentences import Form
from pycc_widgets.model.syntax.backends import NUMPY
from pycc_widgets.model.syntax.expression import Name, evaluate, to_text
from pycc_widgets.model.syntax.parsing import parse_expression

POINTS = np.random.default_rng(0).uniform(-1, 1, (40, 2))
FUNCTIONS = ["sin", "cos", "tanh", "atan", "exp", "log", "sqrt", "abs", "sign"]
TEXTS = st.recursive(
    st.sampled_from(["x0", "x0", "x1", "0.7", "(-1.3)", "2.1"]),
    lambda part: st.one_of(
        st.builds("({} {} {})".format, part, st.sampled_from("+-*/"), part),
        st.builds("{}({})".format, st.sampled_from(FUNCTIONS), part),
        st.builds("({})^{}".format, part, st.sampled_from(["2", "3", "1.7", "(-1)"])),
        st.builds("max({}, 0)".format, part),
    ),
    max_leaves=6,
)


def read(text):
    return from_engine(text, variables(2))


def direct(node, points, **constants):
    with np.errstate(all="ignore"):
        return evaluate(node, NUMPY, {"x0": points[:, 0], "x1": points[:, 1], **constants}) + 0 * points[:, 0]


def usable(text):
    try:
        return read(text)
    except (Unusable, TextError):
        assume(False)


def assert_agree(found, expected):
    defined = np.abs(expected) < 1e6
    np.testing.assert_allclose(found[defined], expected[defined], rtol=1e-6, atol=1e-7)


@settings(max_examples=400)
@given(TEXTS)
def test_simplifying_keeps_the_function(text):
    formula = usable(text)
    assert_agree(values(formula, POINTS), direct(parse_expression(text), POINTS))


@settings(max_examples=200)
@given(TEXTS)
def test_a_formula_keeps_its_values_in_the_users_units(text):
    formula, scale = usable(text), np.array([3e-9, 4e5])
    naming = Naming(CurveRecord("f", ("x0", "x1"), Form("f")), {"a_f"}, scale)
    written = naming.write(formula)
    assert "a_f" not in written.constants
    body = parse_expression(to_text(written.body))
    assert_agree(direct(body, POINTS * scale, **written.constants), values(formula, POINTS))
    others = {name: 1.1 * value for name, value in written.constants.items()}
    assert_agree(values(naming.read(written, others), POINTS), direct(body, POINTS * scale, **others))


@settings(max_examples=200)
@given(TEXTS, st.booleans())
def test_mirroring_extends_the_positive_side(text, odd):
    formula, side = usable(text), np.column_stack([np.abs(POINTS[:, 0]), POINTS[:, 1]])
    expected = values(formula, side) * (np.sign(POINTS[:, 0]) if odd else 1)
    assert_agree(values(mirrored(formula, odd), POINTS), expected)


@pytest.mark.parametrize(
    ("text", "simplest", "constants"),
    [
        ("(0.5*x0) + (x0 * 2)*(x0*x0) + 1.5*x0", "2*x + 2*x^3", 2),
        ("sign(x0)*abs(3*x0)", "3*x", 1),
        ("sign(x0)*x0^2", "x*abs(x)", 1),
        ("sign(x0)*tanh(2*abs(x0))", "tanh(2*x)", 2),
        ("6*x0/(2 + 4*x0)", "3*x/(1 + 2*x)", 2),
        ("exp(2*x0)*exp(x0)/exp(-1*x0)", "exp(4*x)", 2),
        ("sqrt(4*x0^2)", "2*abs(x)", 1),
        ("sin(-2*x0) + cos(-3*x0)", "cos(3*x) - sin(2*x)", 4),
        ("relu(4*x0 - 2)", "2*max(2*x - 1, 0)", 2),
    ],
)
def test_no_constant_can_stand_in_for_another(text, simplest, constants):
    formula = read(text)
    assert to_text(to_node(formula, [Name("x")])) == simplest
    assert Template(formula).count == constants


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1/(x0 - 0.3333)", True),
        ("1/(x0 - 0.3333)^2", True),
        ("1/abs(x0 - 0.3333)", True),
        ("log(abs(x0 - 0.3333))", True),
        ("tan(2*x0)", True),
        ("tanh(1/x0)", True),
        ("tan(x0)", False),
        ("1/(1.01 + x0)", False),
        ("x0/(1 + 5*abs(x0))", False),
    ],
)
def test_poles_between_the_points_are_found(text, expected):
    assert has_pole(read(text), np.linspace(-1, 1, 20)[:, None]) == expected
