import re
import runpy
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")]


def test_the_flag_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs/write_flags.py"))["reference"]()
    assert (ROOT / "docs/flags.md").read_text(encoding="utf-8") == reference, "run python docs/write_flags.py"


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
