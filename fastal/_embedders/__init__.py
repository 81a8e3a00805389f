"""Pretrained models: finding them, running them, and keeping their vectors."""

from fastal._embedders._embedder import Embedder, check_embedder
from fastal._embedders._mark import Mark
