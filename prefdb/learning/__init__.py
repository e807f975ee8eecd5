"""Learning route preferences: the driver's half, with the optimization steps in TensorFlow."""
