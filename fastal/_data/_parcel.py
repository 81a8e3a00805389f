"""How arrays that a kernel will read travel between Dask's processes."""

import pickle
from typing import Any, Generic, TypeVar

import cloudpickle
from dask.sizeof import sizeof

Value = TypeVar("Value")


class Parcel(Generic[Value]):
    """A value that travels as one string of bytes, so that its arrays arrive aligned.

    Dask would leave each array wherever it lies in the message, even at an odd address.
    """

    def __init__(self, value: Value) -> None:
        self.value = value

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrived, (cloudpickle.dumps(self.value),)

    def __sizeof__(self) -> int:
        return int(sizeof(self.value))


def _arrived(data: bytes) -> Parcel[Any]:
    return Parcel(pickle.loads(data))
