"""Simulations of a fitted model: of a recording, or of a new experiment."""
