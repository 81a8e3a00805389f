"""The experiments of the two papers, and the other classic strategies."""
