"""Files as Arrow tables, and back."""
