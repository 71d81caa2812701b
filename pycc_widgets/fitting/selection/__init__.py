"""Stepwise selection of the terms of free curves."""
