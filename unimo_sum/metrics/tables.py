"""The report's tables and notes, which the terminal and the HTML page both show."""

from unimo_sum.metrics.corpus_scores import METRICS, Estimate
from unimo_sum.metrics.faults import FAULTS
from unimo_sum.metrics.results import Results
from unimo_sum.metrics.units import UNIT_NAMES

Table = list[list[str]]
WHY_TWO_BLOCKS = "PaddleNLP's block differs: its ROUGE is on characters, counts each n-gram once and drops dots."


def interval(score: Estimate, sign: str = "") -> str:
    return f"{score.value:{sign}.2f} [{score.low:{sign}.1f}, {score.high:{sign}.1f}]"


def score_heading(report: Results) -> str:
    rows = f"{len(report.rows):,} row{'s' * (len(report.rows) != 1)}"
    left_out = f" ({report.left_out:,} with no reference left out)" if report.left_out else ""
    return f"Standard scores on {UNIT_NAMES[report.unit]}, with 95% intervals, over {rows}{left_out}"


def score_table(report: Results) -> Table:
    table = [["", *METRICS.values()]]
    for system, scores in report.scores.items():
        table.append([str(report.opening) if system == "opening" else system, *map(interval, scores.values())])
    if report.difference:
        gaps = report.difference.values()
        table.append(["gain over baseline", *(interval(gap, "+") for gap in gaps)])
        table.append(["p, paired test", *(f"{gap.p_value:.3f}" for gap in gaps)])
    return table


def fault_table(report: Results) -> Table:
    def percent(system: str, fault: str) -> str:
        share = getattr(report.faults[system], fault)
        if share is None:
            return "unknown" if system == "predictions" else "-"
        return "<0.1%" if 0 < share < 0.05 else f"{share:.1f}%"

    return [
        ["What ROUGE misses", *report.faults],
        [f"mean length, {UNIT_NAMES[report.unit]}", *(f"{found.mean_length:.1f}" for found in report.faults.values())],
        *([label, *(percent(system, fault) for system in report.faults)] for fault, label in FAULTS.items()),
    ]


def unknown_notes(report: Results) -> list[str]:
    notes = []
    if report.faults["predictions"].unfinished is None:
        notes.append("Only the decoder knows what is unfinished: predict records it in .jsonl, .csv and .xlsx output.")
    if report.opening is None:
        notes.append("The references came with no sources, so there is no opening to score and no check against them.")
    return notes


def aligned(table: Table) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]) for label, *cells in table]


def as_text(report: Results) -> str:
    blocks = [
        [str(report.paddlenlp)],
        [f"{score_heading(report)}:", *aligned(score_table(report)), WHY_TWO_BLOCKS, f"Signature: {report.signature}"],
        [*aligned(fault_table(report)), *unknown_notes(report)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks)
