"""Step 6: simulations."""
