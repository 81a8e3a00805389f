"""The papers' experiments, and those behind the guide to choosing a strategy."""
