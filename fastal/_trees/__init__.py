"""Trees: fitting them, and taking rows through them."""

from fastal._trees._convert import native_forest
from fastal._trees._forest import Forest, uncertainty

__all__ = ["Forest", "native_forest", "uncertainty"]
