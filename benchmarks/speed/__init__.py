"""Every timing in docs/speed.md. Each public module makes one table."""
