"""``fastal demo --label``: the page, on scikit-learn's digits."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory

from fastal._extras import require
from fastal._project._project import Project, require_extra


def demo_page(*, port: int | None, browser: bool) -> None:
    """Serve a project that lasts until Ctrl-C."""
    require_extra()
    require("The demo's page", "PIL")
    with TemporaryDirectory() as name:
        _write_digits(pool := Path(name, "digits.parquet"))
        project = Project.init(
            Path(name, "digits"), pool, classes=range(10), max_error=0.1
        )
        project.label(by="You", port=port, browser=browser)


def _write_digits(path: Path) -> None:
    """Write each digit as a picture for people, and as its pixels for the model."""
    import pyarrow as pa
    import pyarrow.parquet as pq
    from PIL import Image, ImageOps
    from sklearn.datasets import load_digits

    digits, pictures = load_digits(), []
    for pixels in digits.images:
        image = Image.fromarray((255 - 15.9 * pixels).astype("uint8"))
        image = ImageOps.expand(image, 1, 255).resize(
            (80, 80), Image.Resampling.BICUBIC
        )
        image.save(data := io.BytesIO(), "JPEG", quality=90)
        pictures.append(data.getvalue())
    pq.write_table(pa.table({"digit": pictures, "pixels": list(digits.data)}), path)
