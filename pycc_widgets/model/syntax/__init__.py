"""Formulas as trees: the parser, the skeleton, and the backends that evaluate and print them."""
