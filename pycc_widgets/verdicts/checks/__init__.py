"""The four checks of a trial: fit, identifiability, invariance and simulation."""
