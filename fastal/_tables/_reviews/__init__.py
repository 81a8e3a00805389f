"""A literature review: databases' exports as a table of papers, and back."""
