"""The report's verdict, tables and notes, which the terminal and the HTML page both show."""

from dataclasses import asdict

from unimo_sum.metrics.corpus_scores import METRICS, Estimate
from unimo_sum.metrics.results import Results
from unimo_sum.metrics.wording import ENGLISH, Wording

Table = list[list[str]]
SIGNIFICANCE_LEVEL = 0.05


def verdict(report: Results, say: Wording) -> str:
    """One sentence: whether the summaries beat the lead baseline on ROUGE-L, by the paired test."""
    if report.lead is None:
        return say("no verdict")
    gain, theirs = report.gains["opening"]["rouge_l"], report.scores["opening"]["rouge_l"].value
    outcome = "level" if gain.p_value >= SIGNIFICANCE_LEVEL else "better" if gain.value > 0 else "worse"
    ours = abs(theirs + gain.value)  # on the rows that have a source; abs, or rounding could print -0.0
    rows = say.rows(report.rows_with_source)
    return say("verdict", say(outcome), report.lead.name(say), ours, theirs, rows, gain.p_value)


def interval(score: Estimate, sign: str = "") -> str:
    return f"{score.value:{sign}.2f} [{score.low:{sign}.1f}, {score.high:{sign}.1f}]"


def shown_metrics(report: Results) -> dict[str, str]:
    """On summaries of one sentence, ROUGE-Lsum would only repeat ROUGE-L."""
    return {key: label for key, label in METRICS.items() if key != "rouge_lsum" or report.several_sentences}


def system_name(report: Results, system: str, say: Wording) -> str:
    return report.lead.name(say) if report.lead and system == "opening" else say(system)


def score_heading(report: Results, say: Wording) -> str:
    left_out = say("left out", report.left_out) if report.left_out else ""
    return say("heading", say(report.unit), say.rows(len(report.rows))) + left_out


def score_table(report: Results, say: Wording) -> Table:
    metrics = shown_metrics(report)
    table = [["", *metrics.values()]]
    for system, scores in report.scores.items():
        table.append([system_name(report, system, say), *(interval(scores[metric]) for metric in metrics)])
    return table


def gain_rows(report: Results, say: Wording) -> Table:
    """Further rows of the score table: the gain over each other system, and its p-value."""
    table = []
    for system, gains in report.gains.items():
        shown = [gains[metric] for metric in shown_metrics(report)]
        table.append([say(f"gain over {system}"), *(interval(gain, "+") for gain in shown)])
        table.append([say("p"), *(f"{gain.p_value:.3f}" for gain in shown)])
    return table


def score_notes(report: Results, say: Wording) -> list[str]:
    notes = []
    if "baseline" in report.files:
        notes.append(say("baseline is", report.files["baseline"]))
    if 0 < report.rows_with_source < len(report.rows):
        notes.append(say("some sources", report.rows_with_source, len(report.rows)))
    if report.width_gap:
        notes.append(say("width", say.rows(report.width_gap.rows), report.width_gap.rouge_l))
    return notes


def fault_table(report: Results, say: Wording) -> Table:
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


def fault_notes(report: Results, say: Wording) -> list[str]:
    unknown = {"no flags": report.faults["predictions"].unfinished, "no sources": report.lead}
    return [say(note) for note, value in unknown.items() if value is None]


def aligned(table: Table) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for label, *cells in table]


def as_text(report: Results) -> str:
    say = ENGLISH
    scores = aligned(score_table(report, say) + gain_rows(report, say))
    notes = [*score_notes(report, say), say("two blocks"), say("signature", report.signature)]
    blocks = [
        [str(report.paddlenlp)],
        [f"{score_heading(report, say)}:", *scores, *notes],
        [*aligned(fault_table(report, say)), *fault_notes(report, say)],
        [verdict(report, say)] if report.lead else [],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)
