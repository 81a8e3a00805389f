"""Every benchmark that counts labels or errors. They fill docs/labels.md."""
