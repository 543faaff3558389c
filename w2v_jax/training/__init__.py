"""The step, and all that drives it: optimizers, devices, the loop and checkpoints."""
