"""Curve families and their terms, what is stated of a curve, and its shape in a fit."""
