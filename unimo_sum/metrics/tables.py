"""The report's verdict, tables and notes, which the terminal and the HTML page both show."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from unimo_sum.metrics.corpus_scores import METRICS, Estimate
from unimo_sum.metrics.units import are_abstracts, choose_unit
from unimo_sum.metrics.wording import ENGLISH, Wording
from unimo_sum.text.visible import visible

if TYPE_CHECKING:
    from unimo_sum.metrics.report import Comparison, Report, Scoreboard

Table = list[list[str]]


def figures(comparison: "Comparison", say: Wording) -> str:
    return say("figures", comparison.ours, comparison.theirs, say.rows(comparison.rows), comparison.p_value)


def verdicts(report: "Report", say: Wording) -> list[str]:
    """A sentence on the opening and one on the baseline, by the paired test on ROUGE-L."""
    sentences = []
    if report.lead:
        opening = report.comparisons["opening"]
        sentences.append(say("verdict", say(opening.outcome), report.lead.name(say), figures(opening, say)))
    if baseline := report.comparisons.get("baseline"):
        names = [
            say("file", report.files[role]) if role in report.files else "" for role in ("predictions", "baseline")
        ]
        if baseline.outcome == "worse":  # the better system is named first, and so is its score
            baseline = baseline._replace(ours=baseline.theirs, theirs=baseline.ours)
        sentences.append(say(f"baseline, {baseline.outcome}", *names, figures(baseline, say)))
    return sentences or [say("no verdict")]


def interval(score: Estimate, sign: str = "") -> str:
    return f"{score.value:{sign}.2f} [{score.low:{sign}.1f}, {score.high:{sign}.1f}]"


def shown_metrics(report: "Report") -> dict[str, str]:
    """The labels of the metrics to show. On summaries of one sentence, ROUGE-Lsum would only repeat ROUGE-L."""
    several_sentences = are_abstracts([row.references[0] for row in report.rows])
    return {key: label for key, label in METRICS.items() if key != "rouge_lsum" or several_sentences}


def shows_paddlenlp(report: "Report") -> bool:
    """Whether its scores mean anything: it scores English by letter, which gives 0.8 to almost any text."""
    return choose_unit(row.references[0] for row in report.rows) == "char"


def system_name(report: "Report", system: str, say: Wording) -> str:
    return report.lead.name(say) if report.lead and system == "opening" else say(system)


def score_heading(report: "Report", board: "Scoreboard", say: Wording) -> str:
    if board.rows < len(report.rows):
        return say("some sources", board.rows, len(report.rows))
    left_out = say("left out", report.left_out) if report.left_out else ""
    return say("heading", say(report.unit), say.rows(board.rows)) + left_out


def score_rows(report: "Report", board: "Scoreboard", metrics: dict[str, str], say: Wording) -> Table:
    return [
        [system_name(report, system, say), *(interval(scores[metric]) for metric in metrics)]
        for system, scores in board.scores.items()
    ]


def gain_rows(board: "Scoreboard", metrics: dict[str, str], say: Wording) -> Table:
    """Further rows of the score table: the gain over each rival, and its p-value."""
    table = []
    for system, gains in board.gains.items():
        table.append([say(f"gain over {system}"), *(interval(gains[metric], "+") for metric in metrics)])
        table.append([say("p"), *(f"{gains[metric].p_value:.3f}" for metric in metrics)])
    return table


def fault_table(report: "Report", say: Wording) -> Table:
    def percent(system: str, fault: str) -> str:
        share = getattr(report.faults[system], fault)
        if share is None:
            return say("unknown") if system == "predictions" else "-"
        return "<0.1%" if 0 < share < 0.05 else f"{share:.1f}%"

    _, *faults = asdict(report.faults["predictions"])
    return [
        [say("misses"), *map(say, report.faults)],
        [say("mean_length", say(report.unit)), *(f"{found.mean_length:.1f}" for found in report.faults.values())],
        *([say(fault), *(percent(system, fault) for system in report.faults)] for fault in faults),
    ]


def fault_notes(report: "Report", say: Wording) -> list[str]:
    unknown = {"no flags": report.faults["predictions"].unfinished, "no sources": report.lead}
    return [say(note) for note, value in unknown.items() if value is None]


def aligned(table: Table) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for label, *cells in table]


def as_text(report: "Report") -> str:
    say, metrics = ENGLISH, shown_metrics(report)
    blocks = [[str(report.paddlenlp), say("two blocks")]] if shows_paddlenlp(report) else []
    for board in report.boards:
        table = [["", *metrics.values()], *score_rows(report, board, metrics, say), *gain_rows(board, metrics, say)]
        blocks.append([f"{score_heading(report, board, say)}:", *aligned(table)])
    blocks[-1].append(say("signature", report.signature))
    blocks.append([*aligned(fault_table(report, say)), *fault_notes(report, say)])
    if report.comparisons:
        blocks.append(verdicts(report, say))
    return visible("\n\n".join(map("\n".join, blocks)))
