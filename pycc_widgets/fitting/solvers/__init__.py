"""Constrained least squares: parameters, the estimators' interface, and the optimisers that see only that."""
