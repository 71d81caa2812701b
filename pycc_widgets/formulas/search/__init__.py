"""The stepwise search for formulas on the surrogate, seeded by the engines."""
