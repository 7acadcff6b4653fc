import pytest

from tests.tiny import paddle, short_rows, write_rows
from tests.training.runs import FAST, words


@pytest.fixture(autouse=True)
def on_cpu():
    """The exact comparisons hold on a CPU. A test marked `gpu` moves itself."""
    paddle.set_device("cpu")


@pytest.fixture
def flags(tmp_path, base_folder):
    """Of a short run with dropout on 21 rows, three steps an epoch. dev.jsonl lies ready."""
    rows = short_rows(28)
    write_rows(tmp_path / "train.jsonl", rows[:21])
    write_rows(tmp_path / "dev.jsonl", rows[21:])
    own = "--do_train --train_file train.jsonl --save_dir run --batch_size 4 --gradient_accumulation_steps 2"
    return words(FAST, own, "--model_name_or_path", base_folder)


@pytest.fixture
def train(cli, flags):
    def run(*more, status=0):
        result = cli("train", *flags, *words(*more))
        assert result.status == status, result.err
        return result

    return run
