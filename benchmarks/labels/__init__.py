"""How many labels Auto saves on the public data sets."""
