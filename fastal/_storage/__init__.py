"""What is written to disk. Modules are imported one by one, as some must be quick."""
