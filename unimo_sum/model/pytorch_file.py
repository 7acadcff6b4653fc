"""A state dict that `torch.save` wrote, read without PyTorch.

Its pickle describes each tensor as a view of a storage. The storages' bytes lie beside the pickle in a zip archive or,
before PyTorch 1.6, after it.
"""

from io import BytesIO
from typing import IO, NamedTuple
from zipfile import ZipFile

import numpy as np
from numpy.lib.stride_tricks import as_strided

from unimo_sum.model.pickles import Unpickler

LEGACY_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
FLOATS = {"Double": "<f8", "Float": "<f4", "Half": "<f2", "BFloat16": "<u2"}  # NumPy has no bf16; this holds its bits
INTEGERS = {"Long": "<i8", "Int": "<i4", "Short": "<i2", "Char": "i1", "Byte": "u1", "Bool": "?"}


class Storage(NamedTuple):
    dtype: np.dtype
    key: str


class View(NamedTuple):
    """A tensor's place in its storage, counted in elements."""

    storage: Storage
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def array(self, data: bytes) -> np.ndarray:
        elements = np.frombuffer(data, self.storage.dtype)
        offset, shape, strides = int(self.offset), [*map(int, self.shape)], [*map(int, self.strides)]
        last = offset + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        if min([offset, *shape, *strides]) < 0 or (all(shape) and last >= len(elements)):
            raise ValueError("a tensor lies outside its storage")
        return as_strided(elements[offset:], shape, [stride * elements.itemsize for stride in strides])


TORCH = {f"torch.{kind}Storage": code for kind, code in (FLOATS | INTEGERS).items()} | {
    "torch._utils._rebuild_tensor_v2": lambda storage, offset, shape, strides, *_: View(
        storage, offset, shape, strides
    ),
    "torch._utils._rebuild_parameter": lambda view, *_: view,
}


class TorchUnpickler(Unpickler):
    def __init__(self, stream: IO[bytes]) -> None:
        super().__init__(stream, TORCH)
        self.storages: dict[str, Storage] = {}

    def persistent_load(self, saved_id: tuple[str, str, str]) -> Storage:
        _, code, key = saved_id[:3]
        if code not in (FLOATS | INTEGERS).values():
            raise ValueError("a storage has no type")
        return self.storages.setdefault(key, Storage(np.dtype(code), key))

    def views(self) -> dict[str, View]:
        return {name: value for name, value in self.load().items() if isinstance(value, View)}


def read_zip(stream: IO[bytes]) -> tuple[dict[str, View], dict[str, bytes]]:
    with ZipFile(stream) as archive:
        records = {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}
    if records.get("byteorder", b"little") != b"little":
        raise ValueError("it was saved on a big-endian machine")
    unpickler = TorchUnpickler(BytesIO(records["data.pkl"]))
    return unpickler.views(), {key: records[f"data/{key}"] for key in unpickler.storages}


def read_legacy(stream: IO[bytes]) -> tuple[dict[str, View], dict[str, bytes]]:
    if Unpickler(stream, {}).load() != LEGACY_MAGIC_NUMBER:
        raise ValueError("PyTorch did not save it")
    for _ in ("the format's version", "the machine's integer sizes"):
        Unpickler(stream, {}).load()
    unpickler = TorchUnpickler(stream)
    views, data = unpickler.views(), {}
    for key in Unpickler(stream, {}).load():
        size = int.from_bytes(stream.read(8), "little") * unpickler.storages[key].dtype.itemsize
        data[key] = stream.read(size)
        if len(data[key]) < size:
            raise EOFError("it ends inside a tensor")
    return views, data


def read_pytorch(stream: IO[bytes]) -> dict[str, np.ndarray]:
    """The file's tensors, with bf16 ones as uint16."""
    read = read_zip if stream.read(2) == b"PK" else read_legacy
    stream.seek(0)
    views, data = read(stream)
    return {name: view.array(data[view.storage.key]) for name, view in views.items()}
