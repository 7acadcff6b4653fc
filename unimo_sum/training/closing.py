"""The last lines of a run: what a user should know of it, after its log has scrolled away."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from unimo_sum.teaching.verdict import against_the_teacher
from unimo_sum.text.visible import abridged
from unimo_sum.training.dataset import ROWS_TO_COMPARE, spread
from unimo_sum.training.evaluation import Choice
from unimo_sum.training.preparation import Prepared
from unimo_sum.training.run_folder import State
from unimo_sum.training.settings import TrainingSettings

SAMPLES, SHOWN_CHARS = 3, 100
MOST_UNFINISHED = 50  # percent
OVERFITTING = 1.03  # times the lowest dev loss


def closing_lines(run: Prepared, choice: Choice, stopped: bool, notes: Sequence[str]) -> Iterator[str]:
    """`notes` are what was said before the first step, and is worth saying again. `stopped` is by a callback."""
    state, report = run.state, choice.report
    if state.total_steps:
        yield f"\nTrained for {state.step} steps, {what_set_the_steps(state, run.settings, stopped)}."
    else:
        yield "\nLearnt which sentences an abstract draws on. The model needs no network."
    yield from overfitting(state.dev_losses)
    if notes:
        yield "\nSaid at the start of this run:"
        yield from ("  - " + note.replace("\n", "\n    ") for note in notes)
    if report:
        yield "\nSome dev rows:"
        for row in (report.rows[index] for index in spread(len(report.rows), SAMPLES)):
            texts = {"  - article": row.source, "    title  ": row.references[0], "    model  ": row.prediction}
            yield from (f"{label}  {one_line(text)}" for label, text in texts.items())
        yield ""
        if run.taught:
            yield from against_the_teacher(run.taught, report, choice.model, run.settings.flat())
        if state.base_summarizes:
            yield against_the_start(run, choice)
        unfinished = report.faults["predictions"].unfinished or 0
        if unfinished > MOST_UNFINISHED and not choice.keeps_the_start:
            flag = "--max_minutes" if state.is_cut else "--max_steps or --epochs"
            yield f"NOT READY: {unfinished:.0f}% of the summaries of {choice.model} never end."
            yield f"Train for longer, with a higher {flag}."
            return
        yield report.verdict
    elif run.settings.run.do_eval:
        yield "\nThe model was not scored, so there is no verdict."
    else:
        yield "\nThe model was not scored. With --do_eval, a run tells whether it beats copying the opening."
    yield f"\nDone. The model to use is {choice.model}"
    yield f"Next: {shlex.join(predict_command(Path(choice.model), run.settings))}"


def predict_command(model: Path, settings: TrainingSettings) -> list[str]:
    """For articles that are kept as the training rows were."""
    has_workbook = any(name.lower().endswith(".xlsx") for name in settings.data.files)
    command = ["unimo-sum", "predict", "--model_name_or_path", model.as_posix(), "--predict_file", "YOUR_ARTICLES"]
    command += ["--source_field", settings.files.source_field] if settings.files.source_field else []
    return [*command, "--output_path", "titles.xlsx" if has_workbook else "titles.csv"]


def what_set_the_steps(state: State, settings: TrainingSettings, stopped: bool) -> str:
    if state.step < state.total_steps:
        cause = "a callback stopped it" if stopped else "--early_stopping_patience ran out"
        return f"of {state.total_steps}, until {cause}"
    limits = settings.optimizer
    flag = f"--max_steps {limits.max_steps}" if limits.max_steps > 0 else f"--epochs {limits.epochs}"
    if settings.repeat.schedule:
        return "set by the schedule of the run that this one repeats"
    if state.is_cut:
        return f"set by --max_minutes {limits.max_minutes:g}; {flag} would have taken {state.uncut_steps}"
    return f"set by {flag}"


def overfitting(dev_losses: Sequence[tuple[int, float]]) -> Iterator[str]:
    if dev_losses:
        (step, lowest), (_, last) = min(dev_losses, key=lambda entry: entry[1]), dev_losses[-1]
        if last > OVERFITTING * lowest:
            yield (
                f"The run overfits: its dev loss was lowest at step {step}, and has risen from {lowest:.3f} to "
                f"{last:.3f}. Train for fewer steps, or on more rows."
            )


def against_the_start(run: Prepared, choice: Choice) -> str:
    comparison, start = choice.comparison, "the one that it started from"
    if comparison is None or (comparison.outcome == "level" and comparison.rows < ROWS_TO_COMPARE):
        return (
            f"The new model cannot be compared with {start}: that takes {ROWS_TO_COMPARE} dev rows that neither has "
            f"learnt, and both were scored on {comparison.rows if comparison else 0}. Give more as --eval_file."
        )
    sentences = {
        "better": f"The new model is better than {start}: {comparison}.",
        "level": f"The new model is not clearly better or worse than {start}: {comparison}.",
        "worse": f"The new model is WORSE than {start}: {comparison}. To do better, lower --learning_rate or add rows.",
    }
    if run.state.trains_on and not len(run.learnt.earlier) and comparison.outcome != "better":
        return f"{sentences[comparison.outcome]} That one has no record of its rows, and may have learnt these."
    return sentences[comparison.outcome]


def one_line(text: str) -> str:
    """The start of a text, with nothing that a terminal would obey."""
    return "".join(character if character.isprintable() else " " for character in abridged(text, SHOWN_CHARS))
