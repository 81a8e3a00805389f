"""Labelling a whole pool: the labels that it takes, its proof, and its scale."""
