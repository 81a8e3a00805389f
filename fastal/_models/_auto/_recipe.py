"""How a model file names its embedder."""

from fastal._embedders import Embedder
from fastal._features import RowEncoder
from fastal._storage._state import Plain, State


def recipe_of(encoder: RowEncoder) -> Plain:
    """Return the name of the hub's model or its folder, or that of the user's own."""
    part = encoder.embedded[0]
    if part.embedder is not None and part.embedder.model is None:
        return {"model": None}
    return {"model" if part.mark.digest else "external": part.mark.name}


def embedder_from(parameters: State) -> Embedder | None:
    """Return the embedder that a file names. It keeps no new row's vector on disk."""
    if not parameters.has("embedder") or parameters.part("embedder").has("external"):
        return None
    return Embedder(parameters.part("embedder").value("model", str | None), cache=False)
