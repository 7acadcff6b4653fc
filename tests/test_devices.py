"""`pytest -m gpu`: a GPU trains, resumes, decodes and exports as a CPU does.

So that they cannot rot, the same tests also run on the CPU, with the attention and the clipping of a GPU.
"""

import shutil

import pytest

import unimo_sum
from tests.tiny import paddle, short_rows
from tests.training.runs import logged
from unimo_sum import Summarizer
from unimo_sum.model import ops

ROWS = short_rows(16)
TEXTS = [row["content"] for row in ROWS]
TOLERANCE = {"cpu": 1e-3, "gpu": 3e-2}  # a GPU may multiply in TF32


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    yield request.param
    paddle.set_device("cpu")


@pytest.fixture(params=["copying_folder", "slot_folder"])
def model(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def take_the_gpu_paths(monkeypatch):
    return lambda: monkeypatch.setattr(ops, "on_cpu", lambda: False)


def assert_alike(ours, expected, device):
    same = [(a.score, b.score) for a, b in zip(ours, expected, strict=True) if a.text == b.text]
    assert len(same) >= len(expected) - 2 * (device == "gpu"), "rounding may settle a near tie the other way"
    assert max(abs(a - b) for a, b in same) < TOLERANCE[device]


def test_training_and_resuming(model, device, take_the_gpu_paths):
    def losses(save_dir, **more):
        settings = {"max_steps": 4, "save_steps": 2, "logging_steps": 1, "batch_size": 4, "dropout": 0, "threads": 1}
        settings |= {"learning_rate": 3e-3, "epsilon": 1e-3, "max_grad_norm": 0.1, "do_eval": False}
        unimo_sum.train(ROWS, model_name_or_path=model, save_dir=save_dir, **settings, **more)
        return logged(save_dir, "loss")

    expected = pytest.approx(losses("cpu", device="cpu"), abs=TOLERANCE[device])
    take_the_gpu_paths()
    assert losses("run", device=device) == expected
    shutil.rmtree("run/model_4")
    assert losses("run", device=device, resume=True) == expected


def test_decoding(model, device, take_the_gpu_paths):
    expected = Summarizer.from_pretrained(model, device="cpu").summarize(TEXTS)
    take_the_gpu_paths()
    assert_alike(Summarizer.from_pretrained(model, device=device).summarize(TEXTS), expected, device)


def test_exporting(slot_folder, device, take_the_gpu_paths):
    expected = Summarizer.from_pretrained(slot_folder, device="cpu").summarize(TEXTS)
    take_the_gpu_paths()
    Summarizer.from_pretrained(slot_folder, device=device).export("export")
    assert_alike(Summarizer.from_pretrained("export").summarize(TEXTS), expected, "cpu")
