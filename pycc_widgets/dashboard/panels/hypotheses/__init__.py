"""Step 3: hypotheses and their tests."""
