"""The physics-informed fit: a network for the trajectory, trained together with the curves and scalars."""
