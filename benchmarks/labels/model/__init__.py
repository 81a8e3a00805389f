"""Checks of Auto's model by itself."""
