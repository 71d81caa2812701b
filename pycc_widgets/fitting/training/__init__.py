"""The order of the stages of a fit, for each method and optimiser."""
