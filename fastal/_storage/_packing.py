"""Arrays with an entry for each row of a pool, as short text for a JSON file."""

import base64
import zlib
from typing import Any

from numpy.typing import NDArray


def packed(*arrays: NDArray[Any]) -> str:
    """Return the arrays' bytes in turn, little-endian, in zlib and Base64."""
    parts = (a.astype(a.dtype.newbyteorder("<"), copy=False).tobytes() for a in arrays)
    return base64.b64encode(zlib.compress(b"".join(parts), 1)).decode()


def unpacked(text: str, size: int, name: str) -> bytes | None:
    """Return those bytes, or None unless there are just so many. No more are read."""
    try:
        reader = zlib.decompressobj()
        data = reader.decompress(base64.b64decode(text), size + 1)
    except zlib.error as error:
        raise ValueError(f"its {name} are unreadable ({error})") from None
    return data if len(data) == size and reader.eof else None
