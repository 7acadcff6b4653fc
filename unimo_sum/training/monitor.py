"""What a run shows of itself: log lines, metrics.jsonl, callbacks, VisualDL, and a picture of its curves."""

import json
import logging
import math
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unimo_sum.runtime import ranks
from unimo_sum.runtime.atomic import atomic_path, writing
from unimo_sum.runtime.startup import quietly
from unimo_sum.training.run_folder import CURVE, METRICS, VISUALDL, State

if TYPE_CHECKING:
    from visualdl import LogWriter

logger = logging.getLogger(__name__)
SAMPLES = 5
NEVER = 10**6  # seconds, or records
Event = dict[str, Any]  # a line of metrics.jsonl
Callback = Callable[[Event], object]


def print_args(args: Namespace) -> None:
    lines = [f"{name}: {value}" for name, value in sorted(vars(args).items())]
    print("-" * 11 + "  Configuration Arguments " + "-" * 11, *lines, "-" * 48, sep="\n")


class Monitor:
    """Every rank has one, and rank 0's is opened. Until then the folder's logs are another run's, so events wait."""

    def __init__(self, folder: Path, state: State, callbacks: Sequence[Callback]) -> None:
        self.folder, self.state, self.is_open = folder, state, False
        self.board: LogWriter | None = None
        self.losses: list[float] = []
        self.seconds = 0.0
        self.entries = events_until(state, folder / METRICS) if ranks.rank() == 0 else []
        self.callbacks = callbacks if ranks.rank() == 0 else ()
        self.stopped = False  # by a callback
        self.failed = False  # as that one raised
        self.error: Exception | None = None  # on rank 0

    def open(self) -> None:
        """Start the logs afresh, with all that the run has logged so far."""
        with atomic_path(self.folder / METRICS) as scratch:
            scratch.write_text("".join(json.dumps(entry) + "\n" for entry in self.entries))
        self.is_open = True
        if not self.state.total_steps:  # there will be no curve to show
            return
        with quietly():
            from visualdl import LogWriter

        with writing(self.folder / VISUALDL):
            # Were its own thread to flush on a full disk, that would die and leave this one waiting for ever.
            self.board = LogWriter(str(self.folder / VISUALDL), max_queue=NEVER, flush_secs=NEVER)
        self.show(self.entries)

    def write(self, **values: float) -> None:
        event = {"step": self.state.step, "epoch": self.state.epoch, "time": round(time.time())} | values
        self.entries.append(event)
        if self.is_open:
            with writing(self.folder / METRICS), (self.folder / METRICS).open("a") as file:
                file.write(json.dumps(event) + "\n")
            self.show([event])
        self.call_back(event)

    def call_back(self, event: Event) -> None:
        """An error is kept until the run has been saved, and the other ranks have stopped too."""
        try:
            # Not just any true value: a tracker's function may return a count or a handle.
            self.stopped |= any([callback(dict(event)) is True for callback in self.callbacks])  # noqa: C419
        except Exception as error:
            self.stopped, self.error, self.callbacks = True, error, ()
        self.stopped, self.failed = ranks.of_first([self.stopped, self.error is not None])

    def show(self, entries: Sequence[Event]) -> None:
        """Add the entries to VisualDL's log, and flush it."""
        if self.board:
            for entry in entries:
                for name in entry.keys() - {"step", "epoch", "time"}:
                    self.board.add_scalar(name, entry[name], entry["step"])
            with writing(self.folder / VISUALDL):
                self.board.flush()

    def stepped(self, loss: float, rate: float, seconds: float, log: bool) -> None:
        self.losses.append(loss)
        self.seconds += seconds
        if log:
            loss, seconds = sum(self.losses) / len(self.losses), self.seconds / len(self.losses)
            self.losses, self.seconds = [], 0.0
            line = "epoch %d - step %d - loss: %.4f - ppl: %.4f - lr: %.7f - %.3fs/step"
            logger.info(line, self.state.epoch, self.state.step, loss, math.exp(min(loss, 700)), rate, seconds)
            self.write(loss=loss, learning_rate=rate, seconds_per_step=seconds)

    def evaluated(self, scores: dict[str, float], summaries: Sequence[str]) -> None:
        state = self.state
        figures = [f"dev loss: {scores['dev_loss']:.4f}"] if "dev_loss" in scores else []
        figures.append("ROUGE-1/2/L: {rouge_1:.2f} / {rouge_2:.2f} / {rouge_l:.2f}".format(**scores))
        if state.best_step == state.step:
            figures.append("best so far")
        logger.info("epoch %d - step %d - %s", state.epoch, state.step, " - ".join(figures))
        if self.board:
            for number, summary in enumerate(summaries[:SAMPLES], 1):
                self.board.add_text(f"summaries/{number}", summary, state.step)
        self.write(**scores)

    def draw(self) -> None:
        if self.board:
            with atomic_path(self.folder / CURVE) as scratch:
                draw_curves(self.entries, scratch)

    def close(self) -> None:
        if self.board:
            with writing(self.folder / VISUALDL):
                self.board.close()


def events_until(state: State, file: Path) -> list[Event]:
    """The events that led to the state. What a killed run logged after it is about to be logged again."""
    if not (file.is_file() and (state.step or state.scores)):
        return []
    events = [json.loads(line) for line in file.read_text().splitlines(keepends=True) if line.endswith("\n")]
    evaluated = [step for step, _ in state.scores]
    return [
        event for event in events if event["step"] in evaluated or ("loss" in event and event["step"] <= state.step)
    ]


def draw_curves(entries: Sequence[Event], path: Path) -> None:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # Paddle has turned the root logger up to INFO
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.5), layout="constrained")
    panels = {"Loss": ["loss", "dev_loss"], "ROUGE on dev": ["rouge_1", "rouge_2", "rouge_l"]}
    for axes, (title, names) in zip(figure.subplots(1, 2, sharex=True), panels.items(), strict=True):
        for name in names:
            having = [entry for entry in entries if name in entry]
            axes.plot([entry["step"] for entry in having], [entry[name] for entry in having], ".-", label=name)
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path, dpi=110)
