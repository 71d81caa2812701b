"""What stays in view around the steps: the header, file bar, curves and history."""
