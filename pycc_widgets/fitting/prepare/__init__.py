"""From recordings to a `Setup`: observations, inputs, estimated derivatives, scales and conventions."""
