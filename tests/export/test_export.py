import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from onnx import helper
from onnx.numpy_helper import from_array
from safetensors.numpy import load_file

from tests.tiny import ROOT, paddle, short_rows
from unimo_sum import Summarizer
from unimo_sum.cli import main
from unimo_sum.export import graphs
from unimo_sum.export.quantization import in_bytes, quantize
from unimo_sum.model.families.unimo.loading import load_network
from unimo_sum.model.folder import ModelFolder
from unimo_sum.runtime.atomic import claim_output
from unimo_sum.text.tokenizer import Tokenizer

TEXTS = [*(row["content"] for row in short_rows(14)), "鱻味馆“开业”了", "新桥通车" * 200]


def export(model, folder, *flags):
    assert main(["export", "--model_name_or_path", str(model), "--output_dir", str(folder), *flags]) == 0
    return folder


@pytest.fixture(scope="module")
def fp32(copying_folder, tmp_path_factory):
    return export(copying_folder, tmp_path_factory.mktemp("fp32"))


@pytest.fixture(scope="module")
def int8(copying_folder, tmp_path_factory):
    return export(copying_folder, tmp_path_factory.mktemp("int8"), "--quantize", "int8")


def int8_products(folder):
    return sum(node.op_type == "MatMulIntegerToFloat" for node in onnx.load(folder / "step.onnx").graph.node)


def assert_same(ours, theirs, tolerance=1e-3):
    assert [summary.candidates for summary in ours] == [summary.candidates for summary in theirs]
    assert [summary.score for summary in ours] == pytest.approx([summary.score for summary in theirs], abs=tolerance)


@pytest.mark.parametrize(
    "settings",
    [
        {"batch_size": 1, "decode_strategy": "greedy_search"},
        {"select": "vote", "num_candidates": 2},
        {"batch_size": 5, "num_beams": 7, "num_candidates": 3, "no_repeat_ngram_size": 2, "max_chars": 6},
        {"decode_strategy": "sampling", "top_p": 0.8, "num_return_sequences": 2, "repetition_penalty": 1.5},
    ],
)
def test_fp32_equals_its_checkpoint(copying_folder, fp32, settings):
    assert_same(*(Summarizer.from_pretrained(model).summarize(TEXTS, **settings) for model in (fp32, copying_folder)))


def test_a_mask_slot_model_exports(slot_folder):
    models = export(slot_folder, "fp32"), slot_folder
    assert_same(*(Summarizer.from_pretrained(model).summarize(TEXTS, num_candidates=2) for model in models))
    assert int8_products(export(slot_folder, Path("int8"), "--quantize", "int8")) == 11


def test_a_cuda_build_traces_the_same_ops(slot_folder, monkeypatch):
    def traced(layer, specs):
        program = paddle.jit.to_static(layer, input_spec=specs, full_graph=True).forward.concrete_program.main_program
        return {op.name().partition(".")[2] for op in program.global_block().ops}

    network, tokenizer = load_network(ModelFolder.open(str(slot_folder))), Tokenizer.from_pretrained(slot_folder)
    monkeypatch.setattr(graphs, "to_onnx", traced)
    convertible = graphs.step_graph(network, tokenizer)
    monkeypatch.setattr(paddle, "is_compiled_with_cuda", lambda: True)
    assert "linear_v2" in traced(paddle.nn.Linear(2, 2), [paddle.static.InputSpec([-1, 2])]), "as on a CUDA build"
    assert graphs.step_graph(network, tokenizer) == convertible


def test_an_exports_card_has_its_checkpoints_training(copying_folder, int8):
    from huggingface_hub import ModelCard

    checkpoint, exported = (ModelCard.load(folder / "README.md") for folder in (copying_folder, int8))
    assert "An export in int8" in exported.text
    assert "| rows.jsonl |" in exported.text.partition("## Training")[2] == checkpoint.text.partition("## Training")[2]
    assert exported.data.tags == ["unimo", "onnx"]


def test_a_stock_folder_exports_and_says_how_well(stock_folder, cli):
    result = cli("export", "--model_name_or_path", stock_folder, "--output_dir", "out")
    assert "8 of 8 summaries are the same" in result.out
    assert "documents/s" in result.out
    assert_same(*(Summarizer.from_pretrained(model).summarize(TEXTS) for model in ("out", stock_folder)))


def test_int8_is_quantized_and_close(copying_folder, int8):
    assert int8_products(int8) == 11
    ours, exact = (Summarizer.from_pretrained(model).summarize(TEXTS) for model in (int8, copying_folder))
    assert 0 < np.median([abs(a.score - b.score) for a, b in zip(ours, exact, strict=True)]) < 0.05


def test_each_weight_is_stored_once(copying_folder, fp32, int8):
    weights = load_file(copying_folder / "model.safetensors")
    matrices = sum(array.size for name, array in weights.items() if array.ndim == 2 and "decoder_weight" not in name)
    for folder in (fp32, int8):
        stored = onnx.load(folder / "step.onnx").graph.initializer
        assert sum(np.prod(tensor.dims) for tensor in stored if len(tensor.dims) == 2) == matrices
        assert [file.name for file in folder.glob("*.onnx")] == ["step.onnx"]
    onnx.checker.check_model(int8 / "step.onnx")


@given(arrays(np.float32, (6, 3), elements=st.floats(-9, 9, width=32)))
def test_no_pair_of_int8_products_overflows_16_bits(weight):
    codes, scale = in_bytes(weight)
    pairs = codes.astype(int).reshape(3, 2, 3)
    assert all(abs(255 * part.sum(1)).max() < 2**15 for part in (pairs.clip(min=0), pairs.clip(max=0)))
    assert (abs(codes * scale - weight) <= 0.501 * scale).all()


def test_int8_keeps_small_channels_beside_an_outlier():
    random = np.random.default_rng(0)
    weight, rows = random.normal(size=(64, 32)).astype("float32"), random.normal(size=(200, 64)).astype("float32")
    rows[:, 5], weight[5] = 200 + 30 * rows[:, 5], weight[5] / 30
    constants = [from_array(weight, "w"), from_array(np.ones(32, "float32"), "b")]
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, None]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Gemm", ["x", "w", "b"], ["y"])], "dense", [x], [y], constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = quantize(helper.make_model(graph, opset_imports=opsets), {"w": rows[:100]})
    (found,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": rows[100:]})
    exact = rows[100:] @ weight + 1
    assert 0 < (found - exact).std() < 0.02 * exact.std(0).mean()


@pytest.mark.parametrize("strategy", ["beam_search", "sampling"])
def test_int8_does_not_depend_on_the_batch(int8, strategy):
    summarizer = Summarizer.from_pretrained(int8, decode_strategy=strategy)
    alone = [summarizer.summarize(text)[0] for text in TEXTS]
    assert_same(summarizer.summarize(TEXTS, batch_size=3), alone, 1e-5)
    assert_same(summarizer.summarize(TEXTS[::-1], batch_size=16), alone[::-1], 1e-5)


def test_an_export_runs_without_paddle_and_a_checkpoint_asks_for_it(int8, copying_folder):
    script = (
        "import sys; sys.modules.update(paddle=None, paddlenlp=None); from unimo_sum.cli import main; sys.exit(main())"
    )
    exported, checkpoint = (
        subprocess.run(
            [sys.executable, "-c", script, "predict", "--model_name_or_path", model, "--text", TEXTS[0]],
            capture_output=True, encoding="utf-8", check=False,
            env=os.environ | {"PYTHONPATH": str(ROOT), "LC_ALL": "C.UTF-8"},
        )
        for model in (int8, copying_folder)
    )  # fmt: skip
    assert (exported.stdout, exported.stderr) == (
        Summarizer.from_pretrained(int8).summarize(TEXTS[0])[0].text + "\n",
        "",
    )
    assert checkpoint.returncode == 2
    assert 'pip install ".[cpu]"' in checkpoint.stderr


def test_nothing_is_overwritten_unasked(cli, copying_folder, fp32):
    model = ["export", "--model_name_or_path", copying_folder, "--output_dir"]
    assert "not an export" in cli(*model, copying_folder, "--overwrite").err
    assert "--overwrite" in cli(*model, shutil.copytree(fp32, "again")).err
    with claim_output("", "again"):
        assert "Another run is writing again" in cli(*model, "again", "--overwrite").err
    Path(shutil.copytree(fp32, "annotated"), "README.md").write_text("My own notes")
    assert "not an export" in cli(*model, "annotated", "--overwrite").err
    assert cli(*model, "again", "--overwrite", "--quantize", "int8").status == 0
    assert Path("again/step.onnx.data").stat().st_size < (fp32 / "step.onnx.data").stat().st_size


@pytest.mark.parametrize("name", ["step.onnx", "step.onnx.data"])
@pytest.mark.parametrize("damage", [lambda file: os.truncate(file, 5000), os.remove])
def test_a_damaged_export_is_named(cli, fp32, name, damage):
    damage(Path(shutil.copytree(fp32, "cut"), name))
    error = cli("predict", "--model_name_or_path", "cut", "--text", "新").err
    assert "step.onnx or its .data is missing, cut short or damaged" in error
