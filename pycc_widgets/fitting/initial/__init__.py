"""Starting values for curves and scalars."""
