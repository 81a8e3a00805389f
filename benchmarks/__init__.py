"""Benchmarks and reproductions; see docs/performance.md."""
