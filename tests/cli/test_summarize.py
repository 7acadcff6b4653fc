import io
import json
import subprocess
import sys
from pathlib import Path

import docx
import pytest

from tests.data.pdfs import PICTURE, column, pdf, wrapped
from tests.data.test_documents import PARAGRAPHS

EXPORT = Path(__file__).parents[1] / "formats/v2/export"
TEXT = "\n".join(PARAGRAPHS)


@pytest.fixture
def folder():
    """One article in four formats."""
    Path("in").mkdir()
    Path("in/a.txt").write_text("\n".join(wrapped(PARAGRAPHS, 72)))
    Path("in/b.html").write_text("<nav>Home</nav>" + "".join(f"<p>{paragraph}" for paragraph in PARAGRAPHS))
    Path("in/c.pdf").write_bytes(pdf([column(wrapped(PARAGRAPHS, 70))]))
    document = docx.Document()
    for paragraph in PARAGRAPHS:
        document.add_paragraph(paragraph)
    document.save("in/d.docx")
    return Path("in")


def test_each_format_gives_the_same_quoted_sentences_under_its_name(cli, folder):
    result = cli("summarize", folder, "--num_sentences", 1)
    names, summaries = zip(*(block.split("\n") for block in result.out.strip().split("\n\n")), strict=True)
    assert (result.status, names) == (0, tuple(map(str, sorted(folder.iterdir()))))
    (summary,) = set(summaries)
    assert summary in TEXT
    assert summary.count(".") == 1
    assert "--model_name_or_path" in result.err


def test_files_that_cannot_be_read_are_named_and_the_others_are_done(cli, folder):
    (folder / "b.pdf").write_bytes(pdf([[PICTURE]]))
    (folder / "photo.jpg").write_bytes(b"\xff")
    result = cli("summarize", folder, "missing.txt", "--output_path", "out.jsonl")
    rows = {Path(row["file"]).name: row for row in map(json.loads, Path("out.jsonl").read_text().splitlines())}
    assert [name for name, row in rows.items() if not row["prediction"]] == ["b.pdf", "missing.txt"]
    assert len(rows) == 6
    assert "is scanned" in rows["b.pdf"]["warnings"]
    assert result.status == 2
    assert all(said in result.err for said in ("b.pdf is scanned", "photo.jpg", "2 of 6 documents"))


def test_an_output_is_replaced_only_when_asked_and_an_input_never(cli, folder):
    Path("out.txt").write_text("mine")
    assert cli("summarize", folder, "--output_path", "out.txt").status == 2
    assert Path("out.txt").read_text() == "mine"
    assert cli("summarize", folder, "--output_path", "out.txt", "--overwrite").status == 0
    assert Path("out.txt").read_text() == cli("summarize", folder).out
    assert cli("summarize", folder, "--output_path", folder / "b.html", "--overwrite").status == 2


@pytest.mark.parametrize("paths", [[], ["-"]])
def test_stdin_is_one_document_and_cannot_command_the_terminal(cli, monkeypatch, paths):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"The wall\x1b[2J is safe.\n")))
    assert cli("summarize", *paths).out == "The wall\\x1b[2J is safe.\n"


def test_a_file_of_rows_is_sent_to_predict(cli):
    result = cli("summarize", "rows.csv")
    assert (result.status, "predict --predict_file" in result.err) == (2, True)


def test_a_model_reads_all_of_a_long_document(cli):
    rows = map(json.loads, (EXPORT.parent / "rows.jsonl").read_text(encoding="utf-8").splitlines())
    Path("a.txt").write_text("\n".join([row["content"] for row in rows] * 20), encoding="utf-8")
    flags = "--max_chars 6 --threads 1 --output_path out.jsonl"
    assert cli("summarize", "a.txt", "--model_name_or_path", EXPORT, *flags.split()).status == 0
    row = json.loads(Path("out.jsonl").read_text(encoding="utf-8"))
    assert 0 < len(row["prediction"]) <= 6
    assert "only part of it was read" not in row["warnings"]


def test_quoting_needs_no_paddle(folder):
    code = "import sys; from unimo_sum.cli import main; sys.exit(main(['summarize', 'in']) or 'paddle' in sys.modules)"
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", f"import sys; sys.path.insert(0, {str(root)!r}); {code}"], check=True)
