"""The residuals that a fit minimises: equation error, multiple shooting and the physics-informed loss."""
