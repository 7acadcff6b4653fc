"""Each family's encode and step, in Paddle and from an export, against the logits that Transformers gave."""

import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file

from tests.tiny import DECODERS, ENCODER_DECODERS, SAVED, copy_adapter, paddle  # noqa: F401
from unimo_sum.decoding.backend import Passage
from unimo_sum.decoding.onnx_backend import OnnxBackend
from unimo_sum.decoding.paddle_backend import PaddleBackend
from unimo_sum.export.folder import write_graphs
from unimo_sum.export.quantization import SMALLEST
from unimo_sum.model.folder import ModelFolder
from unimo_sum.text.tokenizer.layout import HIDDEN


def forced(backend, sources, target, causal, shared=0):
    """[sources, steps, vocabulary]: the probabilities after each token of `target`, which is fed to the second beam.

    The first beam is fed other tokens, and the written ones take their slots from the back.
    """
    passages = []
    for ids in sources:
        hidden = np.triu(np.ones((len(ids), len(ids)), np.float32), 1) * causal
        passages.append(Passage(ids.tolist(), np.arange(len(ids)), hidden * np.float32(HIDDEN), shared))
    (arrays, heads, size), lengths = backend.cache_shape, np.array([len(ids) for ids in sources])
    count, slots = len(sources), lengths.max() + 2 * len(target)
    cache = [backend.zeros([count, heads, slots, size]) for _ in range(arrays)]

    def store(places, entries):
        rows, own = np.nonzero(places)
        backend.put(cache, ((rows[:, None] * heads + np.arange(heads)) * slots + own[:, None]).ravel(), entries)

    is_source = np.arange(slots) < lengths[:, None]
    store(is_source, backend.encode(passages))
    seen = np.concatenate([is_source[:, None].repeat(2, 1), np.tile(np.eye(2, dtype=bool), (count, 1, 1))], axis=2)
    inputs = {"predicting": np.arange(2 * count), "counts": np.array([2, 3]), "slot_types": 1 - is_source}
    inputs |= {"watched": np.tile(np.arange(backend.vocab_size), (2 * count, 1))}
    slot_positions, found = np.zeros((count, slots), np.int64), []
    for step, token in enumerate(target):
        inputs |= {"tokens": np.tile([5, token], count), "positions": (lengths * causal + step).repeat(2)}
        inputs |= {"mask": np.where(seen[:, None], np.float32(0), np.float32(HIDDEN)), "slot_positions": slot_positions}
        predictions, entries = backend.step(inputs, cache)
        assert predictions.ids[:, 0].tolist() == predictions.watched.argmax(1).tolist()
        found.append(predictions.watched[1::2])
        pair = slots - 2 * step - 2 + np.arange(2)
        store(np.isin(np.arange(slots), pair)[None].repeat(count, 0), entries)
        seen[:, [0, 1], pair], slot_positions[:, pair] = True, step
    return np.stack(found, axis=1)


def error_of(backend, folder, causal):
    """The largest error of a log-probability, in a batch with a source that opens alike and one that does not."""
    expected = load_file(folder / "expected.safetensors")
    source, target, logits = expected["source"], expected["target"], expected["logits"]
    other = forced(backend, [source[30:50]], target, causal)[0]
    shorter = np.concatenate([source[:9], source[:20]])
    _, probs, beside = forced(backend, [shorter, source, source[30:50]], target, causal, shared=9 * causal)
    assert np.abs(beside - other).max() < 0.02
    wanted = logits[-len(target) :] - np.log(np.exp(logits[-len(target) :]).sum(1, keepdims=True))
    return np.abs(np.log(probs) - wanted).max()


@pytest.mark.parametrize("model_type", [*DECODERS, *ENCODER_DECODERS, "qwen3_adapter"])
def test_the_cached_step_gives_transformers_logits(model_type, tmp_path, monkeypatch):
    monkeypatch.setattr("unimo_sum.decoding.onnx_backend.MOST_FED", 64)  # so that the longer source is fed in parts
    path = copy_adapter("qwen3", tmp_path / "adapter") if model_type == "qwen3_adapter" else SAVED / model_type
    folder, causal = ModelFolder.open(str(path)), model_type not in ENCODER_DECODERS
    backend = PaddleBackend(network := folder.load(), [])
    assert error_of(backend, path, causal) < 1e-3

    def exported(name, calibrate=None):
        (output := tmp_path / name).mkdir()
        write_graphs(backend.cached_step, output, calibrate)
        folder.describe(output, network)
        return OnnxBackend(ModelFolder.open(str(output)), threads=1)

    assert error_of(exported("fp32"), path, causal) < 1e-3
    most = 0.6 if model_type == "mt5" else 0.3  # its random weights make unscaled scores that magnify any rounding
    assert 1e-3 < error_of(exported("int8", lambda: error_of(backend, path, causal)), path, causal) < most
    for file in (tmp_path / "int8").glob("*.onnx"):
        graph = onnx.load(file).graph
        large = [each for each in graph.initializer if len(each.dims) == 2 and min(each.dims) >= SMALLEST]
        exact = [each.name for each in large if each.data_type == each.FLOAT]
        assert [name for name in exact if name.endswith(".weight") and "embed_positions" not in name] == []
        is_fused = "MultiHeadAttention" in {node.op_type for node in graph.node}
        assert is_fused == (file.stem == "encode" and "t5" not in model_type)
