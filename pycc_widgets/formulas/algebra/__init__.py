"""Formulas in a normal form, their evaluation, and their notation."""
