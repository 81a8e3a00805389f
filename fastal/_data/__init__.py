"""Every container: rows by position, columns by type, a numeric matrix, and labels."""

from fastal._data._checksum import row_checksums
from fastal._data._diagnosis import naming_the_row
from fastal._data._fingerprint import PoolFingerprint, RowChecksums
from fastal._data._numerals import is_no_value
from fastal._data._order import OrderWatch
from fastal._data._pool import LocalPool, Pool, spread
from fastal._data._reading import KINDS
from fastal._data._schema import Schema
from fastal._data._tensors import (
    is_off_host,
    is_on_host,
    is_tensor,
    to_numpy,
    widest_float,
)
from fastal._data._wrap import as_pool, as_rows, as_table, call_on, local_pool, stack
