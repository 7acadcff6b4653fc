import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_flag_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs/write_flags.py"))["reference"]()
    assert (ROOT / "docs/flags.md").read_text(encoding="utf-8") == reference, "run python docs/write_flags.py"
