"""Running a model from its files, by the library that it was made for.

Each item goes through alone. In a batch, padding and quantisation would make its vector
depend on its neighbours, and so a query's batch on what was cached.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeAlias

from fastal._embedders._files import Files
from fastal._extras import require
from fastal._text import one_line

Run: TypeAlias = Callable[[Any], Any]

# No model reads so far, and a tokenizer would work through all of a book.
_MOST_CHARACTERS = 1 << 16
_CHARACTERS_A_TOKEN = 32


def require_libraries(kind: str, is_onnx: bool) -> None:
    """Name the packages that are missing for such a model."""
    if kind == "image":
        require("An image model", "torch", "transformers", "PIL")
    elif is_onnx:
        require("The default text model", "fastembed")
    else:
        require("This text model", "sentence_transformers")


@lru_cache(4)
def loaded(files: Files, digest: str) -> Run:
    """Return the function from one text or image to its vector."""
    load = _vision if files.kind == "image" else _onnx if files.graph else _sentences
    try:
        return load(files)
    except ImportError:
        raise
    except Exception as error:  # ONNX Runtime and safetensors have their own.
        raise ValueError(
            f"The model {files.name} cannot be loaded: {one_line(error):.400}"
        ) from error


def _onnx(files: Files) -> Run:
    import onnxruntime
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    onnxruntime.disable_telemetry_events()
    name, folder = f"fastal/{files.mark.digest}-{files.graph}", str(files.folder)
    if all(known["model"] != name for known in TextEmbedding.list_supported_models()):
        pooling = PoolingType.CLS if files.pools_first_token else PoolingType.MEAN
        width = files.settings().get("hidden_size", 0)
        TextEmbedding.add_custom_model(
            name, pooling, True, ModelSource(hf=name), width, str(files.graph)
        )
    # Items are spread over threads, which is quicker than spreading one item.
    model = TextEmbedding(
        name, folder, 1, ["CPUExecutionProvider"], specific_model_path=folder
    )
    tokenizer = model.model.tokenizer  # type: ignore[attr-defined]
    # The tokenizer's own file has the length that the model was trained on.
    if trained := files.settings("tokenizer.json").get("truncation"):
        tokenizer.enable_truncation(trained["max_length"])
    most = _CHARACTERS_A_TOKEN * tokenizer.truncation["max_length"]
    return lambda text: next(iter(model.embed([text[:most]], batch_size=1)))


def _sentences(files: Files) -> Run:
    from sentence_transformers import SentenceTransformer

    for module in files.settings("modules.json"):
        if not module["type"].startswith("sentence_transformers."):
            raise ValueError(
                f"it needs its own code, {module['type']}, which is not run"
            )
    with _quietly():
        model = SentenceTransformer(
            str(files.folder), trust_remote_code=False, local_files_only=True
        )
    return lambda text: model.encode(text[:_MOST_CHARACTERS], show_progress_bar=False)


def _vision(files: Files) -> Run:
    import torch
    from transformers import AutoImageProcessor, AutoModel

    safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    with _quietly():
        prepare = AutoImageProcessor.from_pretrained(files.folder, **safely)
        model, report = AutoModel.from_pretrained(
            files.folder, output_loading_info=True, dtype=torch.float32, **safely
        )
    # What a checkpoint lacks is filled at random, as a classifier's pooler often is.
    lacking = [key for key in report["missing_keys"] if "num_batches" not in key]
    if others := [key for key in lacking if "pooler" not in key]:
        raise ValueError(f"its weights lack {min(others)}")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = getattr(model, "vision_model", model).to(device).eval()
    if getattr(prepare, "do_center_crop", False):
        # What decides a label may lie at the edge, so the whole picture is shown.
        prepare.do_center_crop, prepare.size = False, prepare.crop_size

    def run(image: Any) -> Any:
        with torch.inference_mode():
            pixels = prepare(images=[image], return_tensors="pt")["pixel_values"]
            found = model(pixel_values=pixels.to(device))
        pooled = None if lacking else found.get("pooler_output")
        vector = found.last_hidden_state[:, 0] if pooled is None else pooled
        if model.config.model_type == "dinov2":  # as its publisher's classifier reads
            vector = torch.cat([vector, found.last_hidden_state[:, 1:].mean(1)], 1)
        return vector.flatten().cpu().numpy()

    return run


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide the bar and the report of unused weights that each loading would print."""
    from transformers.utils import logging

    level, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if has_bars:
            logging.enable_progress_bar()
