"""Which rows a teacher titles, and its titles in their places. Every rank calls these alike."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from unimo_sum.data.records import Record
from unimo_sum.data.spool import Pairs, spool
from unimo_sum.errors import UserError
from unimo_sum.runtime import ranks
from unimo_sum.runtime.progress import with_progress
from unimo_sum.settings import DecodingSettings, RunSettings, RuntimeSettings, TeacherSettings, pick
from unimo_sum.summary import NO_REPLY
from unimo_sum.teaching.notebook import NOTEBOOK_FILE, key_of
from unimo_sum.teaching.teacher import Lesson, Teacher

logger = logging.getLogger(__name__)
UNTITLED = "\0"  # holds a title's place until the teacher's comes
FOR_THE_TEACHER = ("instruction", "max_chars", "num_sentences")  # the other decoding settings are the student's


@dataclass
class Taught:
    """What a run keeps of its teacher, for its identity, its card and its verdict."""

    name: str
    at_endpoint: bool
    asked: dict[str, Any]  # the settings that it was given
    titles: dict[str, str] = field(default_factory=dict)  # those that this run has had from it, by the article's key
    replaced: set[str] = field(default_factory=set)  # the keys of those that are learnt or scored against
    rate: float | None = None  # replies a second, known on rank 0

    def title_for(self, article: str) -> str | None:
        return self.titles.get(key_of(article))

    def wrote(self, article: str, title: str) -> bool:
        """Whether the title is the teacher's. A real one may have the very same words."""
        return key_of(article) in self.replaced and self.title_for(article) == title

    def are_written(self, pairs: Pairs) -> np.ndarray:
        records = with_progress("Finding the teacher's titles", map(pairs.record, range(len(pairs))), len(pairs))
        return np.array([self.wrote(record.source, record.references[0]) for record in records], bool)

    @property
    def checksum(self) -> str:
        return hashlib.sha256(ascii(sorted(self.titles.items())).encode()).hexdigest()


@dataclass(frozen=True)
class Lessons:
    taught: Taught
    teacher: Teacher | None  # on rank 0
    resumed: bool  # such a run asks nothing, as it must go on with the titles that it began with

    @classmethod
    def of(cls, values: Mapping[str, Any], resumed: bool) -> "Lessons | None":
        """The lessons of a run with these settings, if it has a teacher."""
        settings, decoding = pick(TeacherSettings, values), pick(DecodingSettings, values)
        if not settings.teacher:
            if settings.endpoint:
                raise UserError("A model at an --endpoint cannot be trained, but it can teach. Name it as --teacher.")
            return None
        asked = {name: getattr(decoding, name) for name in FOR_THE_TEACHER if getattr(decoding, name) is not None}
        teacher = None
        if ranks.rank() == 0:
            notebook = Path(pick(RunSettings, values).save_dir, NOTEBOOK_FILE)
            runtime, copies = pick(RuntimeSettings, values), bool(values.get("copy_head"))
            teacher = Teacher(settings.teacher, settings.endpoint, asked, runtime, notebook, copies)
        return cls(Taught(settings.teacher, bool(settings.endpoint), asked), teacher, resumed)

    def for_untitled(self, pairs: Pairs) -> Pairs:
        """The pairs with the teacher's title where they had none, less those that it gave none for."""
        untitled = [
            index
            for indices, titles in pairs.scan("title")
            for index, title in zip(indices.tolist(), titles, strict=True)
            if title == UNTITLED
        ]
        titled = self.retitled(pairs, untitled, f"for the {len(untitled)} of {len(pairs)} rows that have none")
        if not len(titled) and self.resumed:
            raise UserError(
                f"Cannot resume: {NOTEBOOK_FILE} has no titles from this teacher and instruction.\n"
                "Repeat that run's command with --resume, or start afresh with --overwrite."
            )
        if not len(titled):
            raise UserError("The teacher gave no title that can be learnt. Give another --instruction or --teacher.")
        return titled

    def for_unsupported(self, pairs: Pairs, unsupported: Sequence[int]) -> Pairs:
        """The pairs with the teacher's title in place of those that say much that their articles do not."""
        return self.retitled(pairs, unsupported, "in place of those that --min_overlap would leave out")

    def for_comparison(self, dev: Pairs) -> None:
        if real := np.flatnonzero(~self.taught.are_written(dev)).tolist():
            self.lessons_for(dev, real, "to compare it with the student on the dev rows")

    def retitled(self, pairs: Pairs, indices: Sequence[int], purpose: str) -> Pairs:
        if not indices:
            return pairs
        lessons = dict(zip(indices, self.lessons_for(pairs, indices, purpose), strict=True))
        self.taught.replaced.update(key_of(pairs[index]["content"]) for index in indices)
        if reasons := Counter(lesson.left_out or "no title" for lesson in lessons.values() if not lesson.title):
            message = "Left out %d of the teacher's %d titles (%s)."
            logger.warning(message, reasons.total(), len(lessons), counted(reasons))

        def record_at(index: int) -> Record:
            record = pairs.record(index)
            return replace(record, references=(lessons[index].title or UNTITLED,)) if index in lessons else record

        # Rows are left out after they are stored, so that each keeps its place among those of its file.
        stored = replace(spool(map(record_at, range(len(pairs)))), fingerprint=pairs.fingerprint)
        return stored.select([index for index in range(len(pairs)) if index not in lessons or lessons[index].title])

    def lessons_for(self, pairs: Pairs, indices: Sequence[int], purpose: str) -> list[Lesson]:
        keys, known = [key_of(pairs[index]["content"]) for index in indices], {}
        if teacher := self.teacher:
            unasked = {key: index for key, index in zip(keys, indices, strict=True) if key not in teacher.lessons}
            if kept := len(set(keys)) - len(unasked):
                logger.info("%s has %d replies %s.", teacher.notebook, kept, purpose)
            if unasked and not self.resumed:
                teacher.ask(len(unasked), (pairs[index]["content"] for index in unasked.values()), purpose)
            known = {key: [own.title, own.left_out] for key in keys if (own := teacher.lessons.get(key))}
            self.taught.rate = teacher.rate
        known = ranks.of_first(known)
        self.taught.titles |= {key: title for key, (title, _) in known.items() if title}
        return [Lesson(*known.get(key, ("", NO_REPLY))) for key in keys]


def counted(reasons: Counter[str]) -> str:
    return ", ".join(f"{reason}: {count}" for reason, count in reasons.most_common())
