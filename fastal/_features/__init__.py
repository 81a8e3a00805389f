"""Columns as numbers: a transformer for each kind, and what is kept for a pool."""

from fastal._data._schema import SAMPLE
from fastal._features._encoder import RowEncoder, Views, plain_geometry
from fastal._features._pool import PoolFeatures
from fastal._features._rows import EmbeddedRows
