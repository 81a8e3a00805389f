"""One module for each table in docs/performance.md."""
