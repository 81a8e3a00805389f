"""A model's files: on the hub or in a folder. Only data is fetched, and never code."""

import hashlib
import json
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from fastal._cached import cached_property
from fastal._embedders._mark import Mark
from fastal._extras import require
from fastal._text import one_line

DEFAULTS = {"text": "Xenova/all-MiniLM-L6-v2", "image": "facebook/dinov2-small"}

_GRAPHS = "onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx"
_POOLING = "1_Pooling/config.json"
_OF_DEFAULTS = {
    DEFAULTS["text"]: [
        "config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        _GRAPHS[0],
    ],
    DEFAULTS["image"]: ["config.json", "preprocessor_config.json", "model.safetensors"],
}
_SETTINGS = "*.json", "*.txt", "*.model"
_OTHER_RUNTIMES = "onnx", "openvino", "coreml"
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")


@dataclass(frozen=True)
class Files:
    """A folder that holds a model."""

    name: str
    folder: Path
    revision: str = ""

    @cached_property
    def graph(self) -> str | None:
        """The ONNX file, if that is how the model is run."""
        if self._found("*.safetensors", "*.bin"):
            return None
        return next((name for name in _GRAPHS if (self.folder / name).is_file()), None)

    @cached_property
    def kind(self) -> str:
        """What it embeds: "text" or "image"."""
        sees = self.settings("preprocessor_config.json").keys() & {"size", "image_mean"}
        return "image" if sees or "pretrained_cfg" in self.settings() else "text"

    @property
    def pools_first_token(self) -> bool:
        pooling = self.settings(_POOLING)
        return bool(pooling.get("pooling_mode_cls_token")) or (
            pooling.get("pooling_mode") == "cls"
        )

    @cached_property
    def mark(self) -> Mark:
        """Its digest covers every file that decides the vectors."""
        if self.graph:
            names = [self.graph, "tokenizer.json", *[_POOLING] * self.pools_first_token]
            paths = [self.folder / name for name in names]
        else:
            paths = self._found("*.safetensors") or self._found("*.bin")
            paths += self._found(*_SETTINGS) if paths else []
        if not paths or not all(path.is_file() for path in paths):
            raise ValueError(
                f"{self.name} holds no model. A model's folder has config.json and "
                "model.safetensors, or tokenizer.json and an ONNX file."
            )
        stamps = (
            (path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths
        )
        total = hashlib.sha256(b"".join(sorted(_digest(*each) for each in stamps)))
        return Mark(self.name, total.hexdigest()[:32], self.revision)

    def settings(self, name: str = "config.json") -> Any:
        """Return a JSON file's contents, which are empty if there is none."""
        try:
            return json.loads((self.folder / name).read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise ValueError(f"{self.folder / name} is damaged: {error}") from error

    def _found(self, *patterns: str) -> list[Path]:
        return [
            path
            for pattern in patterns
            for path in (*self.folder.glob(pattern), *self.folder.glob(f"*/{pattern}"))
            for top in path.relative_to(self.folder).parts[:1]
            if top not in _OTHER_RUNTIMES and not top.startswith(".")
        ]


@lru_cache(256)
def _digest(path: Path, size: int, time: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def is_folder(model: Any) -> bool:
    """Say whether a name is meant as a folder's."""
    is_name = isinstance(model, str) and _HUB_NAME.fullmatch(model)
    return not is_name or Path(model).is_dir()


def in_folder(model: Any) -> Files:
    """Return the model in a folder."""
    if not (folder := Path(model).expanduser().resolve()).is_dir():
        raise FileNotFoundError(
            f"There is no folder {str(model)!r}, and it is not a name on the hub, such "
            f"as {DEFAULTS['image']!r}."
        )
    return Files(str(folder), folder)


def from_hub(name: str, wanted: Mark | None) -> Files:
    """Return a hub's model, as it was when it made ``wanted`` if it did."""
    require("A model from the hub", "huggingface_hub")
    wanted = wanted if wanted and wanted.name == name else None
    revision = (wanted and wanted.revision) or None
    kept = _kept(name, revision)
    if kept and (kept.mark.agrees(wanted) if wanted else name in _OF_DEFAULTS):
        return kept
    try:
        return _download(name, revision)
    except Exception as error:  # Those of the hub's HTTP client are among them.
        if kept:
            return kept
        # The hub's own error only says that a dry run failed.
        cause = error.__cause__ or error
        raise OSError(
            f"The model {name!r} is not a folder here, and cannot be downloaded: "
            f"{one_line(cause).rstrip('.'):.300}. With no network, pass a folder that "
            "holds the model."
        ) from error


def _kept(name: str, revision: str | None) -> Files | None:
    from huggingface_hub import try_to_load_from_cache

    needed = _OF_DEFAULTS.get(name, ["config.json"])
    paths = [try_to_load_from_cache(name, file, revision=revision) for file in needed]
    if all(isinstance(path, str) for path in paths):
        folder = Path(str(paths[0])).parent
        with suppress(ValueError):  # Its download was cut short.
            files = Files(name, folder, folder.name)
            return files if files.mark else None
    return None


def _download(name: str, revision: str | None) -> Files:
    from huggingface_hub import snapshot_download

    patterns: Sequence[str] = _OF_DEFAULTS.get(name) or [*_SETTINGS, "*.safetensors"]
    others = None if name in _OF_DEFAULTS else [f"{x}/*" for x in _OTHER_RUNTIMES]
    options: dict[str, Any] = {"revision": revision, "ignore_patterns": others}
    options["allow_patterns"] = list(patterns)
    plan = snapshot_download(name, dry_run=True, tqdm_class=_no_bar(), **options)
    if not any(file.filename.endswith((".safetensors", ".onnx")) for file in plan):
        raise ValueError("it has no weights in the safetensors format")
    size = sum(file.file_size or 0 for file in plan if file.will_download)
    if size:
        print(f"Downloading {name} ({size / 1e6:,.0f} MB)", file=sys.stderr)
    bar = None if size else _no_bar()
    folder = Path(snapshot_download(name, tqdm_class=bar, **options))
    return Files(name, folder, folder.name)


def _no_bar() -> Any:
    from tqdm import tqdm

    class NoBar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})

    return NoBar
