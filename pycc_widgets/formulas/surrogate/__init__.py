"""A quadratic approximation of a fit's cost in the values of one curve, on which formulas are screened."""
