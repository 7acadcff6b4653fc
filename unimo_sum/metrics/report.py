"""The report that evaluate, train and predict all print."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from html import escape
from typing import Any, NamedTuple

from unimo_sum.errors import UserError
from unimo_sum.metrics import corpus_scores, tables
from unimo_sum.metrics.corpus_scores import Difference, Estimate, Outcome, Tallies
from unimo_sum.metrics.faults import Faults, find_faults
from unimo_sum.metrics.html_report import as_html
from unimo_sum.metrics.lead_baseline import Lead, strongest_lead
from unimo_sum.metrics.paddlenlp_style import PaddleNLPScores, check_counts, compute_metrics
from unimo_sum.metrics.rouge import Rouge
from unimo_sum.metrics.units import choose_unit, split_units
from unimo_sum.metrics.wording import ENGLISH
from unimo_sum.text.cleaning.corpora import with_line_breaks

FORMAT_VERSION = 1
BETTER_SYSTEM = {"better": "predictions", "worse": "baseline", "level": None}


class ScoredRow(NamedTuple):
    number: int  # from 1, counting the rows that were left out
    prediction: str
    references: list[str]
    source: str
    rouge: Rouge  # percent
    baseline: str | None = None


class Comparison(NamedTuple):
    """Two systems' ROUGE-L on the same rows, in percent. `outcome` is ours, and "level" unless the gap is clear."""

    outcome: Outcome
    ours: float
    theirs: float
    rows: int
    p_value: float

    def __str__(self) -> str:
        return tables.figures(self, ENGLISH)


@dataclass(frozen=True)
class Scoreboard:
    """Systems that were scored on the same rows: "predictions", and as rivals "opening" and "baseline"."""

    rows: int
    scores: dict[str, dict[str, Estimate]]
    gains: dict[str, dict[str, Difference]]  # the predictions' scores less each rival's

    @classmethod
    def of(cls, ours: Tallies, rivals: Mapping[str, Tallies]) -> "Scoreboard":
        scores = {name: corpus_scores.estimate(tallies) for name, tallies in {"predictions": ours, **rivals}.items()}
        gains = {name: corpus_scores.compare(ours, theirs) for name, theirs in rivals.items()}
        return cls(len(ours.rouge), scores, gains)

    def against(self, rival: str) -> Comparison:
        ours, theirs = (self.scores[system]["rouge_l"].value for system in ("predictions", rival))
        gain = self.gains[rival]["rouge_l"]
        return Comparison(gain.outcome, ours, theirs, self.rows, gain.p_value)


@dataclass(frozen=True)
class Report:
    """Scores that print as text, and that a notebook shows as a page."""

    unit: str
    signature: str
    left_out: int  # rows with no reference
    paddlenlp: PaddleNLPScores
    boards: list[Scoreboard]  # of all rows; then, if only some have a source and so an opening, of those
    lead: Lead | None  # what "opening" copies
    faults: dict[str, Faults]  # of "predictions", "references", and "baseline" where given
    rows: list[ScoredRow] = field(repr=False)
    files: dict[str, str] = field(default_factory=dict)  # of "predictions", "references" and "baseline", by name

    @property
    def scores(self) -> dict[str, dict[str, Estimate]]:
        """Those of each system that was scored on all rows."""
        return self.boards[0].scores

    @property
    def rouge(self) -> Rouge:
        """Standard ROUGE in percent."""
        return Rouge(*(self.scores["predictions"][metric].value for metric in Rouge._fields))

    @property
    def comparisons(self) -> dict[str, Comparison]:
        """How the predictions fare against "opening" and "baseline", where there are such."""
        return {rival: board.against(rival) for board in self.boards for rival in board.gains}

    @property
    def verdict(self) -> str:
        """A sentence on whether the summaries are better than copying the opening, and one on the baseline."""
        return " ".join(tables.verdicts(self, ENGLISH))

    def text(self) -> str:
        return tables.as_text(self)

    __str__ = text

    def _repr_html_(self) -> str:
        # In a frame, so that the page's styles and the notebook's leave each other alone. Its links must stay in it.
        page = escape(as_html(self).replace("<head>", '<head><base href="about:srcdoc">', 1))
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 40em; border: 0"></iframe>'

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as `unimo-sum evaluate --json` writes it."""
        whole, sourced = asdict(self.boards[0]), asdict(self.boards[-1])
        baseline = self.comparisons.get("baseline")
        return {
            "format_version": FORMAT_VERSION,
            "files": self.files,
            "rows_scored": len(self.rows),
            "rows_left_out": self.left_out,
            "rows_with_source": sourced["rows"] if self.lead else 0,
            "unit": self.unit,
            "signature": self.signature,
            "paddlenlp": self.paddlenlp._asdict(),
            "scores": whole["scores"],
            "scores_with_source": sourced["scores"] if self.lead else None,
            "opening": self.lead.name() if self.lead else None,
            "difference": whole["gains"].get("baseline"),
            "difference_from_opening": sourced["gains"].get("opening"),
            "verdict": self.verdict,
            "better_system": BETTER_SYSTEM[baseline.outcome] if baseline else None,
            "faults": {system: asdict(faults) for system, faults in self.faults.items()},
        }


def build_report(
    predictions: Sequence[str],
    references: Sequence[Sequence[str]],
    *,
    sources: Sequence[str] | None = None,
    finished: Sequence[bool] | None = None,
    unit: str | None = None,
    baseline: Sequence[str] | None = None,
    use_stemmer: bool = False,
    ignore_width: bool = True,
) -> Report:
    """The report on one prediction a row, against that row's references. `baseline` is another system's predictions."""
    columns = {"predictions": predictions, "sources": sources, "flags": finished, "baseline predictions": baseline}
    for name, column in columns.items():
        if column is not None:
            check_counts(column, references, name)
    unit, usable = usable_references(references, unit)
    kept, wanted = list(usable), list(usable.values())
    titles = [row[0] for row in wanted]
    articles = [sources[index] if sources and sources[index].strip() else "" for index in kept]
    tally = partial(corpus_scores.tally, unit=unit, use_stemmer=use_stemmer, ignore_width=ignore_width)

    texts = [with_line_breaks(predictions[index]) for index in kept]
    flags = None if finished is None else [finished[index] for index in kept]
    ours, faults = tally(texts, wanted), {"predictions": find_faults(texts, articles, flags, unit)}
    rivals, their_texts = {}, None
    if baseline is not None:
        their_texts = [with_line_breaks(baseline[index]) for index in kept]
        rivals["baseline"] = tally(their_texts, wanted)
        faults["baseline"] = find_faults(their_texts, articles, None, unit)

    # A row with no source has no opening, and scoring it 0 would flatter the predictions.
    lead, of_sourced_rows = None, []
    if sourced := [index for index, article in enumerate(articles) if article]:
        its_sources, its_references = [articles[index] for index in sourced], [wanted[index] for index in sourced]
        lead = strongest_lead(its_sources, its_references, unit)
        opening = {"opening": tally([*map(lead.of, its_sources)], its_references)}
        if len(sourced) == len(kept):
            rivals = opening | rivals
        else:
            of_sourced_rows = [Scoreboard.of(ours.of_rows(sourced), opening)]

    rouges = [Rouge(rouge_1, rouge_2, rouge_l) for rouge_1, rouge_2, rouge_l, _lsum in (100 * ours.rouge).tolist()]
    return Report(
        unit=unit,
        signature=corpus_scores.signature(wanted, unit, use_stemmer, ignore_width),
        left_out=len(references) - len(kept),
        paddlenlp=compute_metrics(texts, titles, return_scores=True),
        boards=[Scoreboard.of(ours, rivals), *of_sourced_rows],
        lead=lead,
        faults=faults | {"references": find_faults(titles, articles, None, unit)},
        rows=[
            ScoredRow(
                index + 1, texts[at], wanted[at], articles[at], rouges[at], their_texts[at] if their_texts else None
            )
            for at, index in enumerate(kept)
        ],
    )


def compare_systems(
    ours: Sequence[str], theirs: Sequence[str], references: Sequence[Sequence[str]], unit: str | None = None
) -> Comparison:
    """Whether our summaries are clearly better or worse than theirs. Rows with no reference are left out."""
    return build_report(ours, references, baseline=theirs, unit=unit).comparisons["baseline"]


def usable_references(references: Sequence[Sequence[str]], unit: str | None) -> tuple[str, dict[int, list[str]]]:
    """The unit to score by, and by each row's index those of its references that have any such unit."""
    # A bare string is a sequence too, and each of its characters would pass for a reference.
    rows = [[*map(with_line_breaks, [row] if isinstance(row, str) else row)] for row in references]
    unit = unit or choose_unit(next(filter(str.strip, row), "") for row in rows)
    usable = {index: [text for text in row if split_units(text, unit)] for index, row in enumerate(rows)}
    if not any(usable.values()):
        raise UserError("No row has a reference summary to score against. Name their column with --target_field.")
    return unit, {index: row for index, row in usable.items() if row}
