import json
import logging
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from unimo_sum.cli import main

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

    yield run
    logger = logging.getLogger("unimo_sum")
    logger.handlers, logger.propagate = [], True
