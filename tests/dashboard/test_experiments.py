import numpy as np
import pandas as pd
from pytest import approx

import pycc_widgets as pw
from pycc_widgets.dashboard.plots import pens

TIMES = np.linspace(0, 10, 101)
RIG = pd.DataFrame({"t": TIMES, "x": np.sin(TIMES), "F": 3 * np.sin(TIMES) + 0.8 * np.cos(TIMES)})


def test_it_asks_for_the_roles_and_always_shows_them(drive):
    user = drive(pw.Study("F = c*x' + k*x", RIG))
    assert "Driven by F. Predicts x." in user.text and "Which did the experiment impose" in user.text
    user.click("x was imposed", "Train", "Simulate")
    assert "Driven by x. Predicts F." in user.text and "Which did" not in user.text and not user.errors
    assert user.study.current.scalars["c"].value == approx(0.8, rel=1e-3)
    user.click("4 Training", "1 Data", "2 Skeleton", "Do not impose x", "F was imposed")
    assert user.study.hypotheses == ("x is a state",) and "Impose x, and predict F" in user.buttons


def test_a_curve_is_read_from_a_table_or_frozen(drive, tmp_path):
    (path := tmp_path / "spring.csv").write_text("n,stretch,load\n1,-2,-6\n2,0,0\n3,2,6\n")
    user = drive(pw.Study("c*x' + f(x) = F", RIG))
    user.click("3 Hypotheses")
    user.set("Path of a table of f", str(path))
    user.click("Read table")
    user.set("Argument", "stretch")
    user.click("Use columns", "Train")
    assert user.study.current.scalars["c"].value == approx(0.8, rel=1e-3) and not user.errors
    assert "columns=('stretch', 'load')" in user.study.current.script()
    user.click(
        "4 Training", "5 Formulas", "3 Hypotheses", "f is tabulated ✕", "f is linear", "Train", "Freeze f"
    )
    assert user.study.tables["f"](0.5) == approx(1.5, rel=1e-3) and "Known from the fitted f" in user.buttons


def test_a_long_table_is_spread_and_its_runs_get_conditions(drive, tmp_path):
    rows = "".join(
        f"{run},{name},{t},{t + 1}\n" for run in ("cold", "hot") for name in "AB" for t in range(2)
    )
    (path := tmp_path / "long.csv").write_text("batch,species,t,amount\n" + rows)
    user = drive()
    user.open_file(path)
    for label, column in {"Signal names": "species", "Values": "amount", "Run names": "batch"}.items():
        user.set(label, column)
    user.click("Spread")
    user.set("Conditions", "T (K) = 280; dose = 1/2")
    user.set("Conditions", "T (K) = 290")
    assert [run.labels for run in user.study.data] == [("t", "A", "B", "T (K)"), ("t", "A", "B")]
    assert user.study.data[0].conditions == {"T (K)": 290} and user.study.data[0].recipe.is_complete
    user.study.undo()
    assert user.study.data[0].conditions == {"T (K)": 280, "dose": 0.5} and not user.errors


def test_files_are_joined_and_masked(drive):
    forces = RIG[["t", "F"]].assign(t=TIMES + 0.05, keep=(TIMES < 9).astype(float))
    user = drive(pw.Study("c*x' + k*x = F", [RIG[["t", "x"]], forces]))
    user.click("Join")
    user.set("from", "2")
    user.set("to", "3")
    user.click("Mask this range")
    (run,) = user.study.data
    assert len(run) == 202 and run.times[run.is_masked][[0, -1]] == approx([2, 3])
    assert len(user.traces("x", pens.MASKED)[0][0]) == 11
    user.click("Unmask", "Mask where it is 0")
    assert user.study.data[0].is_masked.sum() == 11 and not user.errors
