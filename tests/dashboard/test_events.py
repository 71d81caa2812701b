import numpy as np
from pytest import approx

import pycc_widgets as pw
from pycc_widgets.dashboard.plots import pens
from tests.systems import dosed


def test_doses_are_stated_fitted_and_simulated_without_python(drive):
    driver = drive(study := pw.Study("C' = -k*C", dosed()))
    driver.click("3 Hypotheses")
    driver.set("Any sentence, such as f2(0) = 0", "C jumps by Dose/V")
    driver.click("Add", "Train", "6 Simulation")
    k, volume = (study.current.scalars[name].value for name in ("k", "V"))
    assert volume == approx(10, rel=0.01)
    for label, value in {"On": "A start and inputs of my own", "Dose": "20 at 1", "Duration": "3"}.items():
        driver.set(label, value)
    driver.click("Simulate")
    assert driver.traces("C", pens.MODEL)[0][1][-1] == approx(20 / volume * np.exp(-2 * k), rel=1e-4)
    driver.set("On", "Training: data")
    driver.set("C(0)", "4")
    driver.click("Simulate")
    assert driver.traces("C", pens.MODEL)[0][1][0] == 4
