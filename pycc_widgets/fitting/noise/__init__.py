"""The noise model: variances, autoregression, outliers and the effective sample size."""
