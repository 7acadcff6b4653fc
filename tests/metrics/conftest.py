import random
import runpy

import pytest


@pytest.fixture(scope="session")
def independent(shared):
    return runpy.run_path(str(shared / "tools/score.py"))


@pytest.fixture(scope="session")
def real_output(real_rows):
    """Predictions, references and sources of real rows. A prediction splices part of the title to the source."""

    def make(name, count=100):
        rows, choose = real_rows(name)[:count], random.Random(0)
        predictions = []
        for row in rows:
            size = len(row["title"])
            start = choose.randrange(len(row["content"]))
            predictions.append(row["title"][: choose.randrange(size)] + row["content"][start : start + size // 2])
        return predictions, [row.get("references", [row["title"]]) for row in rows], [row["content"] for row in rows]

    return make
