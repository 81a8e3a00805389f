"""Simulations of audits and searches; docs/figures/measure.md has their tables."""
