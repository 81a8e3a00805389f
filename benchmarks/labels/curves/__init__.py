"""Learning curves, and the labels that Auto saves along them."""
