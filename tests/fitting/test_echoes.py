import numpy as np
import pytest

from pycc_widgets.fitting.noise.autoregression import autocovariance


# The transform's length is even for 12 rows, and odd for 13 and 1,012.
@pytest.mark.parametrize("rows", [1, 12, 13, 1012])
def test_echoes_are_the_products_at_each_lag(rows):
    residuals = np.random.default_rng(0).normal(size=(rows, 2))
    residuals[rows // 2, 0] = np.nan
    expected = sum(np.correlate(column, column, "full")[rows - 1 :] for column in np.nan_to_num(residuals).T)
    assert autocovariance(residuals) == pytest.approx(expected, abs=1e-9)
