import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from onnx import helper
from safetensors.numpy import load_file

from tests.tiny import ROOT, SAVED, copy_adapter, paddle, short_rows
from unimo_sum import Summarizer
from unimo_sum.cli import main
from unimo_sum.export import graphs
from unimo_sum.export.quantization import Channels, in_bytes, quantize
from unimo_sum.model import ops
from unimo_sum.model.folder import ModelFolder
from unimo_sum.runtime.atomic import claim_output
from unimo_sum.runtime.onnx_runtime import onnxruntime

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


def share_in_int8(folder):
    """Of the numbers in the dense layers and the word table."""
    graph = onnx.load(folder / "step.onnx").graph
    read = {name for node in graph.node if node.op_type in ("Gemm", "MatMulIntegerToFloat") for name in node.input}
    matrices = [tensor for tensor in graph.initializer if tensor.name in read and len(tensor.dims) == 2]
    sizes = [np.prod(tensor.dims) for tensor in matrices]
    return np.average([tensor.data_type == onnx.TensorProto.INT8 for tensor in matrices], weights=sizes)


def assert_same(ours, theirs, tolerance=1e-3):
    assert [summary.candidates for summary in ours] == [summary.candidates for summary in theirs]
    assert [summary.score for summary in ours] == pytest.approx([summary.score for summary in theirs], abs=tolerance)


@pytest.mark.parametrize(
    "settings",
    [
        {"batch_size": 1, "decode_strategy": "greedy_search"},
        {"num_candidates": 2},
        {"batch_size": 5, "num_beams": 7, "num_candidates": 3, "no_repeat_ngram_size": 2, "max_chars": 6},
        {"decode_strategy": "sampling", "top_p": 0.8, "num_return_sequences": 2, "repetition_penalty": 1.5},
    ],
)
def test_fp32_equals_its_checkpoint(copying_folder, fp32, settings):
    assert_same(*(Summarizer.from_pretrained(model).summarize(TEXTS, **settings) for model in (fp32, copying_folder)))


def test_a_mask_slot_model_exports(slot_folder):
    models = export(slot_folder, "fp32"), slot_folder
    assert_same(*(Summarizer.from_pretrained(model).summarize(TEXTS, num_candidates=2) for model in models))
    assert share_in_int8(export(slot_folder, Path("int8"), "--quantize", "int8")) > 0.99


@pytest.mark.filterwarnings("ignore:no variable in your model")
def test_a_cuda_build_traces_the_same_ops(slot_folder, monkeypatch):
    def program():
        graphs.save_program(step, outputs, "traced/step")
        return re.findall(r'"#":"1\.(\w+)"', Path("traced/step.json").read_text())

    def outputs(traced, inputs):
        predictions, entries = traced(inputs, [inputs[f"cache_{index}"] for index in range(step.cache_shape.arrays)])
        return [*predictions.values(), *entries]

    step = ModelFolder.open(str(slot_folder)).load().cached_step([])
    convertible = program()
    assert "matmul" in convertible
    monkeypatch.setattr(paddle, "is_compiled_with_cuda", lambda: True)
    assert program() == convertible
    monkeypatch.setattr(ops, "linear", lambda x, weight, bias, *_, **__: paddle.nn.functional.linear(x, weight, bias))
    graphs.save_program(step, lambda traced, inputs: [traced.network.lm_head(traced.vocabulary.weight)], "traced/plain")
    assert "linear_v2" in Path("traced/plain.json").read_text(), "as on a CUDA build"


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
    assert share_in_int8(int8) > 0.99
    ours, exact = (Summarizer.from_pretrained(model).summarize(TEXTS) for model in (int8, copying_folder))
    assert 0 < np.median([abs(a.score - b.score) for a, b in zip(ours, exact, strict=True)]) < 0.05


def test_a_model_of_long_summaries_is_quantized_and_compared_too(copying_folder, int8):
    summarizer = Summarizer.from_pretrained(copying_folder, min_dec_len=40, max_dec_len=90, num_beams=1)
    comparison = summarizer.export("long", "int8", texts=["新桥今日通车。"])
    assert share_in_int8(Path("long")) == share_in_int8(int8)
    assert comparison.rows == 8
    assert comparison.score_gap > 0


def test_each_weight_is_stored_once(copying_folder, fp32, int8):
    weights = load_file(copying_folder / "model.safetensors")
    matrices = sum(array.size for name, array in weights.items() if array.ndim == 2 and "decoder_weight" not in name)
    for folder in (fp32, int8):
        stored = onnx.load(folder / "step.onnx").graph.initializer
        assert matrices <= sum(np.prod(tensor.dims) for tensor in stored if len(tensor.dims) == 2) < 1.1 * matrices
        assert [file.name for file in folder.glob("*.onnx")] == ["step.onnx"]
    onnx.checker.check_model(fp32 / "step.onnx")


@given(arrays(np.float32, (6, 3), elements=st.floats(-9, 9, width=32)))
def test_no_pair_of_int8_products_overflows_16_bits(weight):
    codes, scale = in_bytes(weight)
    pairs = codes.astype(int).reshape(3, 2, 3)
    assert all(abs(255 * part.sum(1)).max() < 2**15 for part in (pairs.clip(min=0), pairs.clip(max=0)))
    assert (abs(codes * scale - weight) <= 0.501 * scale).all()


def int8_error(rows, weight, bias, gated):
    """Of a dense layer that is calibrated on half of the rows and run on the rest, as a share of its output."""
    weights, seen = {"w": weight, **({"b": np.ones(weight.shape[1], "float32")} if bias else {})}, Channels()
    seen.add(rows[::2])
    nodes = [helper.make_node("Identity", ["x"], ["a"]), helper.make_node("Gemm", ["a", *weights], ["y"])]
    if gated:
        nodes[:1] = [helper.make_node(*each) for each in (("Abs", "x", "m"), ("Sign", "x", "s"), ("Mul", "ms", "a"))]
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, None]) for name in "xy")
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(helper.make_graph(nodes, "dense", [x], [y]), opset_imports=opsets)
    quantize([model.graph], weights, {"w": seen}, vocab_size=0)
    graphs.save(graphs.Traced({"dense": model}, weights, []), {"dense": Path("dense.onnx")}, Path("dense.data"))
    (found,) = onnxruntime.InferenceSession("dense.onnx").run(None, {"x": rows[1::2]})
    exact = rows[1::2] @ weight + bias
    return (found - exact).std() / exact.std(0).mean()


@pytest.mark.parametrize("bias", [True, False])
def test_int8_keeps_small_channels_beside_an_outlier(bias):
    random = np.random.default_rng(0)
    weight, rows = random.normal(size=(64, 32)).astype("float32"), random.normal(size=(200, 64)).astype("float32")
    rows[:, 5], weight[5] = 200 * bias + 30 * rows[:, 5], weight[5] / 30
    assert 0 < int8_error(rows, weight, bias, gated=False) < 0.02


def test_int8_keeps_a_gated_activation_whose_peaks_move():
    random = np.random.default_rng(0)
    weight, rows = random.normal(size=(512, 32)).astype("float32"), random.normal(size=(200, 512)).astype("float32")
    rows[np.arange(200), random.integers(512, size=200)] = 40
    assert int8_error(rows, weight, False, gated=True) < 0.6 * int8_error(rows, weight, False, gated=False)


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


@pytest.mark.parametrize("content", ["", "{}", '{"format_version": 3, "graphs": 1}'])
def test_a_damaged_listing_is_named(cli, fp32, content):
    Path(shutil.copytree(fp32, "cut"), "onnx_config.json").write_text(content)
    result = cli("predict", "--model_name_or_path", "cut", "--text", "新")
    assert (result.status, "onnx_config.json is damaged" in result.err) == (2, True)


def test_files_that_are_links_into_different_folders_run(int8):
    Path("snapshot").mkdir()
    for number, file in enumerate(int8.iterdir()):
        Path(f"blobs/{number}").mkdir(parents=True)
        Path("snapshot", file.name).symlink_to(Path(shutil.copy(file, f"blobs/{number}/blob")).resolve())
    assert_same(*(Summarizer.from_pretrained(model).summarize(TEXTS[:2]) for model in ("snapshot", int8)), 0)


def test_a_lone_document_has_all_the_threads_and_lanes_their_own(int8, monkeypatch):
    run, threads = onnxruntime.InferenceSession.run, set()

    def counted(session, *arguments):
        threads.add(session.get_session_options().intra_op_num_threads)
        return run(session, *arguments)

    monkeypatch.setattr(onnxruntime.InferenceSession, "run", counted)
    summarizer = Summarizer.from_pretrained(int8, threads=2)
    for texts, wanted in ((TEXTS[:1], 2), (TEXTS[:2], 1)):
        threads.clear()
        summarizer.summarize(texts)
        assert threads == {wanted}


@pytest.mark.parametrize(("given", "wanted"), [({}, "1"), ({"ORT_DISABLE_TELEMETRY": "true"}, "true")])
def test_telemetry_is_off_before_the_runtime_is_imported(given, wanted):
    script = """if True:
        import os, sys
        def before(event, arguments):
            if event == "import" and arguments[0] == "onnxruntime":
                print(os.environ.get("ORT_DISABLE_TELEMETRY"), end="", flush=True)
                os._exit(0)
        sys.addaudithook(before)
        import unimo_sum.decoding.onnx_backend"""
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"} | given
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, cwd=ROOT, text=True) == wanted
    sources = (ROOT / "unimo_sum").rglob("*.py")
    importers = [file.name for file in sources if re.search(rb"(?m)^\s*(import|from) onnxruntime", file.read_bytes())]
    assert importers == ["onnx_runtime.py"]


def test_export_compares_on_what_summarize_takes(slot_folder):
    summarizer = Summarizer.from_pretrained(slot_folder)
    assert summarizer.export("one", texts=TEXTS[0]).rows == 1
    mixed = iter([TEXTS[0], float("nan"), None, {"content": TEXTS[1], "prefix": "新"}])
    comparison = summarizer.export("mixed", texts=mixed)
    assert (comparison.rows, comparison.same) == (2, 2)


@pytest.mark.parametrize("model_type", ["qwen3", "t5"])
def test_an_adapter_exports_merged_and_needs_no_base(model_type, tmp_path):
    adapter = copy_adapter(model_type, tmp_path / "adapter")
    settings, texts = {"max_dec_len": 8, "max_seq_len": 120, "num_beams": 2}, [*TEXTS[:2], "Rain delays the match."]
    ours, base = (Summarizer.from_pretrained(model, **settings) for model in (adapter, SAVED / model_type))
    ours.export("merged", texts=texts[0])
    exported = Summarizer.from_pretrained("merged").summarize(texts)
    assert_same(exported, ours.summarize(texts))
    assert [summary.score for summary in exported] != pytest.approx([each.score for each in base(texts)], abs=1e-2)
    assert not any(str(SAVED).encode() in file.read_bytes() for file in Path("merged").iterdir())


def test_a_model_that_only_quotes_needs_no_export(cli):
    shutil.copytree(ROOT / "tests/formats/v2/rankers", "quoter")
    result = cli("export", "--model_name_or_path", "quoter", "--output_dir", "out")
    assert (result.status, "needs no Paddle and no export" in result.err, Path("out").exists()) == (2, True, False)
