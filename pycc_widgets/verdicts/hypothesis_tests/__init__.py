"""Tests of a hypothesis: a fit with it against a fit without."""
