"""The benchmarks behind docs/speed.md and docs/labels.md."""
