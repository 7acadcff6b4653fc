"""The last lines of a run: what a user should know of it, after its log has scrolled away."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from unimo_sum.metrics.report import Report
from unimo_sum.settings import OptimizerSettings
from unimo_sum.training.dataset import spread
from unimo_sum.training.run_folder import State
from unimo_sum.training.settings import TrainingSettings

SAMPLES, SHOWN_CHARS = 3, 100
MOST_UNFINISHED = 50  # percent


def closing_lines(
    model: Path, report: Report | None, state: State, settings: TrainingSettings, notes: Sequence[str]
) -> Iterator[str]:
    """`notes` are what was said before the first step, and is worth saying again."""
    if state.total_steps:
        yield f"\nTrained for {state.step} steps, {what_set_the_steps(state, settings.optimizer)}."
    else:
        yield "\nLearnt which sentences an abstract draws on. The network was left as it was."
    if notes:
        yield "\nSaid at the start of this run:"
        yield from ("  - " + note.replace("\n", "\n    ") for note in notes)
    if report:
        yield "\nSome dev rows:"
        for row in (report.rows[index] for index in spread(len(report.rows), SAMPLES)):
            texts = {"  - article": row.source, "    title  ": row.references[0], "    model  ": row.prediction}
            yield from (f"{label}  {one_line(text)}" for label, text in texts.items())
        yield f"\n{report.verdict}"
        if (unfinished := report.faults["predictions"].unfinished or 0) > MOST_UNFINISHED:
            flag = "--max_minutes" if state.is_cut else "--max_steps or --epochs"
            yield f"NOT READY: {unfinished:.0f}% of its summaries never end. Train for longer, with a higher {flag}."
        if state.start_rouge_l is not None:
            yield against_the_start(report.rouge[2], state.start_rouge_l)
    else:
        yield "\nThe model was not scored. With --do_eval, a run tells whether it beats copying the opening."
    yield f"\nDone. The model to use is {model}"
    yield f"Next: {shlex.join(predict_command(model, settings))}"


def predict_command(model: Path, settings: TrainingSettings) -> list[str]:
    """For articles that are kept as the training rows were."""
    has_workbook = any(name.lower().endswith(".xlsx") for name in settings.data.files)
    command = ["unimo-sum", "predict", "--model_name_or_path", model.as_posix(), "--predict_file", "YOUR_ARTICLES"]
    command += ["--source_field", settings.files.source_field] if settings.files.source_field else []
    return [*command, "--output_path", "titles.xlsx" if has_workbook else "titles.csv"]


def what_set_the_steps(state: State, optimization: OptimizerSettings) -> str:
    if state.step < state.total_steps:
        return f"of {state.total_steps}, until --early_stopping_patience ran out"
    flag = f"--max_steps {optimization.max_steps}" if optimization.max_steps > 0 else f"--epochs {optimization.epochs}"
    if state.is_cut:
        return f"set by --max_minutes {optimization.max_minutes:g}; {flag} would have taken {state.uncut_steps}"
    return f"set by {flag}"


def against_the_start(rouge_l: float, before: float) -> str:
    figures = f"ROUGE-L {rouge_l:.2f} against {before:.2f}"
    if round(rouge_l, 2) < round(before, 2):
        return (
            f"The new model scores WORSE than the one that it started from: {figures}. "
            "Keep that one, or train again with a lower --learning_rate or more rows."
        )
    return f"The new model scores no worse than the one that it started from: {figures}."


def one_line(text: str) -> str:
    """The start of a text, with nothing that a terminal would obey."""
    start = "".join(character if character.isprintable() else " " for character in text[:SHOWN_CHARS])
    return start + "…" * (len(text) > SHOWN_CHARS)
