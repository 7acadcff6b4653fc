"""Asking a teacher for titles. Only rank 0 asks, and only about articles that teacher.jsonl has no reply for."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import Any

from unimo_sum.endpoint.address import Address
from unimo_sum.errors import UserError
from unimo_sum.model.folder import ModelFolder
from unimo_sum.runtime.progress import show_progress
from unimo_sum.settings import RuntimeSettings
from unimo_sum.summarizer import Summarizer
from unimo_sum.summary import CUT_OFF, MUCH_CLEANED, NO_REPLY, SHORT, Summary
from unimo_sum.teaching.notebook import Entry, adding_to, key_of, read_entries
from unimo_sum.text.instructions import BY_DELETION
from unimo_sum.text.replies import flaw_of
from unimo_sum.text.scripts import is_chinese
from unimo_sum.text.visible import abridged, visible
from unimo_sum.writer import Plan

logger = logging.getLogger(__name__)
FIRST_ASKED, FIRST_SHOWN, SHOWN_CHARS = 16, 5, 40
ASKED_AT_ONCE = 4096  # articles held in memory


@dataclass(frozen=True, slots=True)
class Lesson:
    title: str
    left_out: str = ""  # why there is no title


class Teacher:
    def __init__(
        self,
        name: str,
        endpoint: str | None,
        asked: dict[str, Any],
        runtime: RuntimeSettings,
        notebook: Path,
        student_copies: bool,
    ) -> None:
        """`asked` are the instruction and the controls that the teacher is given."""
        self.name, self.endpoint, self.asked, self.runtime, self.notebook = name, endpoint, asked, runtime, notebook
        self.student_copies = student_copies
        self.is_folder = not endpoint and Path(name).is_dir()
        self.found_at = Address.of(endpoint).url if endpoint else ""
        if self.is_folder:
            self.found_at = ModelFolder.open(name).fingerprint()
        self.lessons: dict[str, Lesson] = {}  # by the article's key
        self.seconds = 0.0  # that those took
        self.has_shown = False
        self.read_notebook()

    def read_notebook(self) -> None:
        others, addresses = {}, set()
        for entry in read_entries(self.notebook):
            # A folder is known by its weights, which may have been trained on since, or moved.
            is_same = entry.found_at == self.found_at if self.is_folder else entry.teacher == self.name
            if is_same and entry.asked == self.asked:
                self.learn(entry)
                addresses.add(entry.found_at)
            else:
                others[key_of(entry.content)] = "instruction" if is_same else f"teacher ({visible(entry.teacher)})"
        if unused := [change for key, change in others.items() if key not in self.lessons]:
            message = "%s has %d replies from another %s. They stay there, but are not used."
            logger.warning(message, self.notebook, len(unused), unused[-1])
        if self.endpoint and addresses - {self.found_at}:
            message = "%s has replies that %s gave at another address. If that was another model, delete the file."
            logger.warning(message, self.notebook, self.name)

    def learn(self, entry: Entry) -> None:
        self.lessons[key_of(entry.content)] = Lesson(entry.title, entry.left_out)
        self.seconds += entry.seconds

    @property
    def rate(self) -> float | None:
        """Its replies a second."""
        return len(self.lessons) / self.seconds if self.seconds else None

    @cached_property
    def summarizer(self) -> Summarizer:
        where = {"endpoint": self.endpoint} if self.endpoint else vars(self.runtime)
        return Summarizer.from_pretrained(self.name, **where, **self.asked)

    def plan_for(self, articles: Sequence[str]) -> Plan:
        """Unless the user or the teacher's own tuning says what to ask, the titles are to suit the student."""
        folder = self.summarizer.folder
        is_free = not self.asked and (folder is None or (not folder.stored and folder.format().follows_requests))
        if is_free and self.student_copies and 2 * sum(map(is_chinese, articles)) > len(articles):
            return self.summarizer.plan(instruction=BY_DELETION)
        return self.summarizer.plan()

    def ask(self, count: int, articles: Iterable[str], purpose: str) -> None:
        """Get a reply for each of so many `articles`, and show the first few before the rest are paid for."""
        remaining = iter(articles)
        logger.info("Asking %s for %d titles, %s.", self.name, count, purpose)
        self.summarizer  # noqa: B018  # a wrong name or address fails before a file is made
        with adding_to(self.notebook) as add, show_progress("Asking the teacher", count) as progress:

            def keep(entry: Entry) -> None:
                if entry.left_out != NO_REPLY:  # the next run tries again
                    add(entry)
                    self.learn(entry)
                progress.advance()

            if not self.has_shown:
                first = self.ask_some(list(islice(remaining, FIRST_ASKED)), keep)
                self.show(first, count - len(first))
            while some := list(islice(remaining, ASKED_AT_ONCE)):
                self.ask_some(some, keep)
        if usage := self.summarizer.usage:
            logger.info("%s", usage)

    def ask_some(self, articles: Sequence[str], keep: Callable[[Entry], None]) -> list[Entry]:
        entries, last, lock = {}, time.monotonic(), Lock()

        def on_summary(row: int, summary: Summary) -> None:
            nonlocal last
            why = why_left_out(summary, articles[row])
            title, reply = ("", summary.text) if why else (summary.text, "")
            with lock:  # a local model's lanes finish side by side
                now = time.monotonic()
                seconds, last = round(now - last, 4), now
                entries[row] = Entry(articles[row], title, why, reply, self.name, self.found_at, self.asked, seconds)
                keep(entries[row])

        self.summarizer.run(articles, self.plan_for(articles), keep=on_summary)
        return [entries[row] for row in sorted(entries)]

    def show(self, first: Sequence[Entry], remaining: int) -> None:
        self.has_shown = True
        logger.info("Its first replies:\n%s", "\n".join(shown_lines(first[:FIRST_SHOWN])))
        if remaining and not any(lesson.title for lesson in self.lessons.values()):
            raise UserError(
                f"None of the first {len(first)} replies of {self.name} can be learnt, so it was not asked for the "
                f"other {remaining}.\nGive another --instruction or --teacher."
            )
        if remaining:
            logger.info("%d remain. Ctrl-C loses nothing: each reply is kept in %s.", remaining, self.notebook)


def shown_lines(entries: Iterable[Entry]) -> Iterator[str]:
    for entry in entries:
        article = " ".join(abridged(entry.content, SHOWN_CHARS).split())
        yield visible(f"  - {article}")
        yield visible("    " + " ".join((entry.title or f"(left out: {entry.left_out}) {entry.reply[:200]}").split()))


def why_left_out(summary: Summary, article: str) -> str:
    """What keeps a teacher's summary from being learnt, or nothing."""
    if notes := [note for note in summary.notes if note not in (SHORT, MUCH_CLEANED)]:
        return notes[0]
    if not summary.finished:
        return CUT_OFF
    return flaw_of(summary.text, article)
