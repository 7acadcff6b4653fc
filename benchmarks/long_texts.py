"""Whether reading and cleaning take time linear in the text: awkward texts and files, at a size and a tenth of it.

    python benchmarks/long_texts.py --chars 1000000

A ratio near 10 is linear, and one near 100 is quadratic. Those of under a millisecond are noise.
"""

import argparse
import logging
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from unimo_sum.data.reading import read_records
from unimo_sum.errors import UserError
from unimo_sum.settings import FileSettings
from unimo_sum.text.cleaning import clean

RUNS = [
    "1",
    "a",
    " ",
    "(",
    "，",
    "新 ",
    "\xa0",
    "\n",
    "<",
    "<a ",
    '<p a="',
    "<b></i>",
    "<!--",
    "&",
    "&#1",
    "[",
    "](/",
    "*a",
]
RUNS += ["> ", "<Paragraph>", "<div>", "<sup>", "<del>1</del>", "<script>", "<td>"]
OPENINGS = {"text": "新", "HTML": "<p>新", "Markdown": "# 新\n\n"}
FILES = {  # a first line, and a line to repeat with its number
    "quotes.tsv": ("content\ttitle\n", 'a{}"\t"b\n'),
    "open_quote.csv": ('content,title\n"', "a{},b\n"),
    "new_keys.jsonl": ("", '{{"content": "a", "key{}": 1}}\n'),
    "one_row.json": ('{"content": [\n', '"a{}",\n'),
    "endless_entry.txt": ("<doc id=1>\n<summary>\n", "<summary>{}\n"),
    "sogou.dat": ("", "<doc>\n<content>{}</content>\n</doc>\n"),
    "page.html": ("<html>\n", "<div>{}\n"),
}


def seconds(work: Callable[[str], object], argument: str) -> float:
    start = time.process_time()
    with suppress(UserError):
        work(argument)
    return time.process_time() - start


def show(name: str, tenth: float, whole: float) -> None:
    print(f"{name:28}{whole:8.3f} s{whole / max(tenth, 1e-6):7.1f}×", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--chars", type=int, default=1_000_000)
    chars = parser.parse_args().chars
    logging.disable()
    for kind, opening in OPENINGS.items():
        clean(opening)  # imports its parser
        for run in RUNS:
            texts = (opening + run * (size // len(run)) + ">" for size in (chars // 10, chars))
            show(f"{kind} {run!r}", *(seconds(clean, text) for text in texts))
    with tempfile.TemporaryDirectory() as folder:
        for name, (first, line) in FILES.items():
            path, times = Path(folder, name), []
            for size in (chars // 10, chars):
                path.write_text(first + "".join(map(line.format, range(size // (len(line) + 4)))), "utf-8")
                times.append(seconds(lambda file: list(read_records(file, FileSettings())), str(path)))
            show(name, *times)


if __name__ == "__main__":
    main()
