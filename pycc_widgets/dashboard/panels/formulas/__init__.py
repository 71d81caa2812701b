"""Step 5: formulas."""
