"""Standard errors, intervals and bands, from a Gaussian approximation of the posterior."""
