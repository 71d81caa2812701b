"""Sentences: how they are read and checked, and the assumptions that they add up to."""
