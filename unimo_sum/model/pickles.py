"""Pickles of arrays, read without running anything that they name.

Every name that a file may use stands for a few lines of ours. NumPy's own are left out too: they trust the state that
a pickle hands them.
"""

import pickle
import pickletools
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import IO, Any

import numpy as np


class Unpickler(pickle.Unpickler):
    """Builds plain containers, and what the `stand_ins` for dotted names return."""

    def __init__(self, stream: IO[bytes], stand_ins: Mapping[str, object]) -> None:
        super().__init__(stream, encoding="latin1")  # Python 2 wrote bytes as text
        self.stream, self.stand_ins = stream, {"collections.OrderedDict": OrderedDict, **stand_ins}

    def find_class(self, module: str, name: str) -> object:
        if f"{module}.{name}" not in self.stand_ins:
            raise pickle.UnpicklingError(f"it holds {module}.{name}, which is not an array; nothing in it was run")
        return self.stand_ins[f"{module}.{name}"]

    def load(self) -> Any:
        # pickle allocates whatever a length or a memo index says, so one damaged byte could take all memory.
        start = self.stream.tell()
        for count, (opcode, index, _) in enumerate(pickletools.genops(self.stream)):
            if opcode.name.endswith("PUT") and isinstance(index, int) and index > count:
                raise pickle.UnpicklingError("a memo index is out of range")
        self.stream.seek(start)
        return super().load()


class PickledDtype:
    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[int, Any]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class PickledArray:
    def __init__(self, *_: object) -> None:
        self.array: np.ndarray

    def __setstate__(self, state: tuple[int, tuple[int, ...], PickledDtype, bool, bytes | str]) -> None:
        _, shape, pickled, is_fortran, data = state
        data = data.encode("latin1") if isinstance(data, str) else data
        self.array = np.frombuffer(data, pickled.dtype).reshape(shape, order="F" if is_fortran else "C")


NUMPY: dict[str, Callable[..., object]] = {
    "numpy.core.multiarray._reconstruct": PickledArray,
    "numpy._core.multiarray._reconstruct": PickledArray,
    "numpy.ndarray": PickledArray,
    "numpy.dtype": PickledDtype,
    "_codecs.encode": lambda text, _: text.encode("latin1"),  # how protocol 2 writes bytes
    "__builtin__.bytes": lambda: b"",  # and none
}


def read_pdparams(stream: IO[bytes]) -> dict[str, np.ndarray]:
    """The arrays of a state dict that `paddle.save` wrote."""
    content = Unpickler(stream, NUMPY).load()
    return {name: value.array for name, value in content.items() if isinstance(value, PickledArray)}
