"""What a file records of the model that made its vectors."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from fastal._storage._state import Plain, State

# Another processor, or a server's batching, moves a vector by less than this share.
_ROUNDING = 0.02


@dataclass(frozen=True)
class Mark:
    """A model is known by its files or, if it is the user's own, by its answers."""

    name: str
    #: Of the files. The same model has the same in any folder.
    digest: str = ""
    #: The hub's commit, from which those files can be had again.
    revision: str = ""
    #: Some numbers from its vectors for fixed inputs, unless it refuses those.
    probe: list[float] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.name} ({self.digest[:8]})" if self.digest else self.name

    def agrees(self, other: "Mark") -> bool:
        """Say whether the two models give the same vectors."""
        if self.digest or other.digest:
            return self.digest == other.digest
        if len(self.probe) != len(other.probe):
            return False
        if not any(self.probe[1:]):
            return (self.name, self.probe) == (other.name, other.probe)
        # The first number is the vectors' length.
        ours, theirs = np.array(self.probe[1:]), np.array(other.probe[1:])
        is_near = np.linalg.norm(ours - theirs) <= _ROUNDING * np.linalg.norm(ours)
        return self.probe[0] == other.probe[0] and bool(is_near)

    def check(self, now: "Mark") -> None:
        """Refuse another model than this one."""
        if not self.agrees(now):
            other = "it has changed since" if str(now) == str(self) else f"not by {now}"
            raise ValueError(
                f"The vectors were made by {self}, and {other}. Two models' vectors "
                "cannot be mixed. Pass the first as embedder=, or teach the labels to "
                "a new learner."
            )

    def to_state(self) -> Plain:
        return {key: value for key, value in vars(self).items() if value}

    @classmethod
    def from_state(cls, state: State) -> Self:
        texts: dict[str, Any] = {
            key: state.value(key, str)
            for key in ("digest", "revision")
            if state.has(key)
        }
        probe = state.items("probe", int | float) if state.has("probe") else []
        return cls(state.value("name", str), probe=probe, **texts)
