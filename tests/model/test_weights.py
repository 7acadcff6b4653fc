"""The readers of weight files: exact on what their libraries wrote, and a clear message on anything else."""

import json
import pickle
import random
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors.numpy import save

from unimo_sum import UserError
from unimo_sum.model.folder import ModelFolder
from unimo_sum.model.pytorch_file import Storage, View
from unimo_sum.model.weights import read_arrays

PYTORCH = Path(__file__).with_name("pytorch")
GRID = np.arange(12, dtype=np.float32).reshape(3, 4)
VIEWS = {
    "grid": GRID,
    "transposed": GRID.T,
    "corner": np.float32([[5, 7], [9, 11]]),
    "scalar": np.array(11, np.float32),
    "empty": GRID[:0],
    "parameter": GRID[0],
    "expanded": np.int64([[0, 1, 2], [0, 1, 2]]),
    "fp16": np.float16([4, 5, 6, 7]),
    "bf16": np.float32([1, 5, 9]),
}
FILES = {
    "zip.bin": (PYTORCH / "views_zip.bin").read_bytes(),
    "legacy.bin": (PYTORCH / "views_legacy.bin").read_bytes(),
    "2.pdparams": pickle.dumps(VIEWS, protocol=2),
    "4.pdparams": pickle.dumps(VIEWS, protocol=4),
    "model.safetensors": save({name: np.array(array, order="C") for name, array in VIEWS.items()}),
}


def read(name, content):
    Path(name).write_bytes(content)
    return read_arrays(Path(name))


def with_records(**changes):
    """The zip file, with its records changed and its checksums right."""
    with zipfile.ZipFile(PYTORCH / "views_zip.bin") as archive, zipfile.ZipFile("changed.zip", "w") as changed:
        for name in archive.namelist():
            changed.writestr(name, changes.get(Path(name).stem, bytes)(archive.read(name)))
    return Path("changed.zip").read_bytes()


def damage(content, chance):
    content = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        place = chance.randrange(len(content))
        content[place : place + chance.choice([0, 1, 1, 1, 4])] = chance.randbytes(chance.choice([0, 1, 1, 1, 4]))
    return bytes(content)


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_arrays(name):
    arrays = read(name, FILES[name])
    assert arrays.keys() == VIEWS.keys()
    for key, array in arrays.items():
        np.testing.assert_array_equal(array, VIEWS[key], strict=True)


def test_paddles_bf16_and_big_endian_arrays():
    arrays = read("a.pdparams", pickle.dumps({"bf16": np.uint16([0x3F80, 0xC020]), "big": GRID.astype(">f4")}, 4))
    np.testing.assert_array_equal(arrays["bf16"], np.float32([1, -2.5]), strict=True)
    np.testing.assert_array_equal(arrays["big"], GRID)


@pytest.mark.parametrize("name", ["zip.bin", "legacy.bin", "4.pdparams"])
def test_code_in_a_pickle_is_refused_unrun(name):
    class Touch:
        def __reduce__(self):
            return open, ("ran", "w")

    content = pickle.dumps({"weight": Touch()}, protocol=2)
    with pytest.raises(UserError, match="not an array; nothing in it was run"):
        read(name, with_records(data=lambda _: content) if name == "zip.bin" else content)
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.bin", b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n", "git lfs pull"),
        ("a.bin", FILES["4.pdparams"], "not a file of weights"),
        ("a.pdparams", b"<!DOCTYPE html><title>404</title>", "not a file of weights"),
        ("a.pdparams", pickle.dumps({"objects": np.array([None])}, 4), "not a file of weights"),
        ("a.pdparams", b"\x80\x02}r\x00\x00\x10\x00.", "memo index is out of range"),
    ],
    ids=["pointer", "renamed", "page", "objects", "memo"],
)
def test_what_is_not_weights_is_named(name, content, message):
    with pytest.raises(UserError, match=message):
        read(name, content)


def test_a_big_endian_pytorch_file_is_refused():
    with pytest.raises(UserError, match="big-endian"):
        read("a.bin", with_records(byteorder=lambda _: b"big"))


@pytest.mark.parametrize(
    ("offset", "shape", "strides"), [(1, (3, 4), (4, 1)), (-1, (2,), (1,)), (0, (2,), (-1,)), (0, (5,), (2**62,))]
)
def test_a_tensor_cannot_reach_outside_its_storage(offset, shape, strides):
    with pytest.raises(ValueError, match="outside its storage"):
        View(Storage(GRID.dtype, "0"), offset, shape, strides).array(GRID.tobytes())


@pytest.mark.parametrize("name", FILES)
def test_a_file_cut_anywhere_is_named(name):
    for length in [*range(0, len(FILES[name]), 23), len(FILES[name]) - 1]:
        with pytest.raises(UserError, match=f"{name} is cut short"):
            read(name, FILES[name][:length])


@pytest.mark.parametrize("name", [*FILES, "inside_zip.bin"])
@pytest.mark.filterwarnings("ignore")
def test_a_damaged_file_gives_arrays_or_a_short_message(name):
    """Only the zip format has checksums, so in the others a damaged number is just another number."""
    chance, refused = random.Random(0), 0
    for _ in range(200):
        content = damage(FILES[name], chance) if name in FILES else with_records(data=lambda data: damage(data, chance))
        try:
            arrays = read(name, content)
        except UserError as error:
            assert len(str(error).splitlines()) == 2
            refused += 1
        else:
            values = {key: array.tobytes() for key, array in arrays.items()}
            assert name != "zip.bin" or values == {key: array.tobytes() for key, array in VIEWS.items()}
    assert refused > 50


KEYS = ["vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "type_vocab_size"]
KEYS += ["model_type", "architectures", "init_class", "init_args", "hidden_act", "position_embedding_type"]
SCALARS = (
    st.none() | st.booleans() | st.integers(-2, 13) | st.floats() | st.sampled_from(["bert", "ErnieModel", "8", ""])
)
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner)
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2))
def test_any_config_gives_a_possible_shape_or_a_message(values):
    Path("config.json").write_text(json.dumps(values))
    with suppress(UserError):
        folder = ModelFolder.open(".")
        config = folder.config
        assert folder.model_type in ("bert", "ernie", "unimo")
        assert config.head_size * config.num_attention_heads == config.hidden_size > 0
