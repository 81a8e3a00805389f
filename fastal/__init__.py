"""Fast, exact pool-based active learning."""

__version__ = "0.1.0"

__all__: list[str] = []
