"""Step 4: the training and its checks."""
