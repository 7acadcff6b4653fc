import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from unimo_sum.cli import main

# Tiny models gain nothing from threads, which only spin against the other workers. Tests of lanes ask for theirs.
os.environ.setdefault("MKL_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and reference code that may lie beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the real data and reference code in ../shared")
    return folder


@pytest.fixture(scope="session")
def real_rows(shared):
    return lambda name: [json.loads(line) for line in (shared / f"data/{name}.jsonl").read_bytes().splitlines()]


@pytest.fixture
def cli(capsys):
    """Run a command in this process: `cli("evaluate", "--predictions", path)` has .status, .out and .err."""

    def run(*argv):
        capsys.readouterr()
        status = main([str(word) for word in argv])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def stock_folder(tmp_path_factory):
    from tests.tiny import make_stock_folder

    return make_stock_folder(tmp_path_factory.mktemp("stock"))


@pytest.fixture(scope="session")
def base_folder(tmp_path_factory):
    """With weights as small as a real model's first ones, so that it can learn."""
    from tests.tiny import make_stock_folder

    return make_stock_folder(tmp_path_factory.mktemp("base"), spread=0.04)


def briefly_trained(folder, base_folder, flags):
    from tests.tiny import short_rows, write_rows

    rows = write_rows(folder / "rows.jsonl", short_rows(240))
    flags += (
        " --do_train --copy_head --max_steps 120 --learning_rate 1e-2 --batch_size 8 --num_beams 3 --max_dec_len 14"
    )
    flags += " --fit_lengths false --extend_vocab false"
    places = ["--model_name_or_path", base_folder, "--train_file", rows, "--save_dir", folder]
    assert main(["train", *flags.split(), *map(str, places)]) == 0
    return folder / "model_120"


@pytest.fixture(scope="session")
def copying_folder(tmp_path_factory, base_folder):
    """A checkpoint of ours with a copy head, trained just enough to copy and to stop."""
    return briefly_trained(tmp_path_factory.mktemp("copying"), base_folder, "")


@pytest.fixture(scope="session")
def slot_folder(tmp_path_factory, base_folder):
    """The same, predicting from mask slots."""
    return briefly_trained(tmp_path_factory.mktemp("slot"), base_folder, "--objective mask_slot")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Commands write ./predict.txt and ./checkpoints by default."""
    monkeypatch.chdir(tmp_path)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        from tests.tiny import paddle

        if not (paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count()):
            pytest.skip("needs a GPU")
