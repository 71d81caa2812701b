"""What a fit found, in the user's units: curves, scalars, trajectories and checks."""
