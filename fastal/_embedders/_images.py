"""Image files, read as a person would see them."""

import io
import os
import stat
from typing import Any

import numpy as np

from fastal._text import one_line

MOST_PIXELS, MOST_BYTES = 80_000_000, 1 << 28
# A model scales the short side up, so a thin strip would fill the memory.
_THINNEST = 100
# Pillow hands some other formats to outside programs.
_FORMATS = "JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "HEIF"


class UnreadableError(Exception):
    """Its message ends a sentence about the image: "it is not a file"."""


def stamp(path: str) -> bytes:
    """Return what changes whenever the file does."""
    try:
        info = os.stat(path)
    except (OSError, ValueError) as error:
        if "://" in path:
            raise UnreadableError("it is an address, and none is fetched") from error
        raise UnreadableError(_cause(error)) from error
    if not stat.S_ISREG(info.st_mode):
        raise UnreadableError("it is not a file")
    if info.st_size > MOST_BYTES:
        raise UnreadableError(f"it has over {MOST_BYTES >> 20} MB")
    facts = info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns
    return ascii((os.path.abspath(path), facts)).encode()


def contents(path: str) -> bytes:
    """Return a file's bytes."""
    try:
        with open(path, "rb") as file:
            return file.read(MOST_BYTES)
    except OSError as error:
        raise UnreadableError(_cause(error)) from error


def decoded(data: bytes) -> Any:
    """Return an upright RGB image."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    try:
        image = Image.open(io.BytesIO(data), formats=formats)
        short, long = sorted(image.size)
        if short * long <= MOST_PIXELS and long <= _THINNEST * short:
            return _as_rgb(ImageOps.exif_transpose(image))
    except UnidentifiedImageError as error:
        raise UnreadableError("it is not an image of a known format") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise UnreadableError("it has too many pixels") from error
    except Exception as error:  # Each format's reader has errors of its own.
        raise UnreadableError(_cause(error)) from error
    fault = "large" if short * long > MOST_PIXELS else "thin"
    raise UnreadableError(f"{image.width:,} by {image.height:,} pixels is too {fault}")


def _as_rgb(image: Any) -> Any:
    from PIL import Image

    if image.mode.startswith(("I", "F")):
        # Pillow would make every value above 255 white.
        values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
        values = (values - values.min()) * (255 / (np.ptp(values) or 1))
        image = Image.fromarray(values.round().astype(np.uint8))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


def _cause(error: Exception) -> str:
    text = getattr(error, "strerror", None) or one_line(error) or type(error).__name__
    return text[0].lower() + text[1:].rstrip(".")
