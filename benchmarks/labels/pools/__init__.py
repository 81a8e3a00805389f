"""What LabelAll costs, and how often its proof is wrong."""
