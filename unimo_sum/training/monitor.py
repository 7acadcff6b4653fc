"""What a run shows of itself: log lines, metrics.jsonl, VisualDL, and a picture of its curves."""

import json
import logging
import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unimo_sum.metrics.report import Report
from unimo_sum.runtime.atomic import atomic_path, writing
from unimo_sum.runtime.startup import quietly
from unimo_sum.training.run_folder import CURVE, METRICS, VISUALDL, State

if TYPE_CHECKING:
    from visualdl import LogWriter

logger = logging.getLogger(__name__)
SAMPLES = 5
NEVER = 10**6  # seconds, or records


class Monitor:
    """Until `open`, the folder's logs are another run's, so these wait in memory."""

    def __init__(self, folder: Path, state: State) -> None:
        self.folder, self.seconds = folder, 0.0
        self.board: LogWriter | None = None
        self.losses: list[float] = []
        # What a killed run logged after its last checkpoint is about to be logged again.
        lines = (folder / METRICS).read_text().splitlines(keepends=True) if (folder / METRICS).exists() else []
        entries = [json.loads(line) for line in lines if line.endswith("\n") and state.step]
        evaluated = [step for step, _ in state.scores]
        self.entries = [
            entry
            for entry in entries
            if (entry["step"] <= state.step if "loss" in entry else entry["step"] in evaluated)
        ]

    def open(self) -> None:
        """Start the logs afresh, with all that the run has logged so far."""
        with quietly():
            from visualdl import LogWriter

        with atomic_path(self.folder / METRICS) as scratch:
            scratch.write_text("".join(json.dumps(entry) + "\n" for entry in self.entries))
        with writing(self.folder / VISUALDL):
            # Were its own thread to flush on a full disk, that would die and leave this one waiting for ever.
            self.board = LogWriter(str(self.folder / VISUALDL), max_queue=NEVER, flush_secs=NEVER)
        self.show(self.entries)

    def write(self, state: State, **values: float) -> None:
        self.entries.append({"step": state.step, "epoch": state.epoch, "time": round(time.time())} | values)
        if self.board:
            with writing(self.folder / METRICS), (self.folder / METRICS).open("a") as file:
                file.write(json.dumps(self.entries[-1]) + "\n")
            self.show(self.entries[-1:])

    def show(self, entries: Sequence[dict[str, Any]]) -> None:
        """Add the entries to VisualDL's log, and flush it."""
        if self.board:
            for entry in entries:
                for name in entry.keys() - {"step", "epoch", "time"}:
                    self.board.add_scalar(name, entry[name], entry["step"])
            with writing(self.folder / VISUALDL):
                self.board.flush()

    def stepped(self, state: State, loss: float, rate: float, seconds: float, log: bool) -> None:
        self.losses.append(loss)
        self.seconds += seconds
        if log:
            loss, seconds = sum(self.losses) / len(self.losses), self.seconds / len(self.losses)
            self.losses, self.seconds = [], 0.0
            line = "epoch %d - step %d - loss: %.4f - ppl: %.4f - lr: %.7f - %.3fs/step"
            logger.info(line, state.epoch, state.step, loss, math.exp(min(loss, 700)), rate, seconds)
            self.write(state, loss=loss, learning_rate=rate, seconds_per_step=seconds)

    def evaluated(self, state: State, report: Report) -> None:
        if self.board:
            for number, row in enumerate(report.rows[:SAMPLES], 1):
                self.board.add_text(f"summaries/{number}", row.prediction, state.step)
        self.write(state, **dict(zip(("rouge_1", "rouge_2", "rouge_l"), report.rouge, strict=True)))

    def draw(self) -> None:
        with atomic_path(self.folder / CURVE) as scratch:
            draw_curves(self.entries, scratch)

    def close(self) -> None:
        if self.board:
            with writing(self.folder / VISUALDL):
                self.board.close()


def draw_curves(entries: Sequence[dict[str, Any]], path: Path) -> None:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # Paddle has turned the root logger up to INFO
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.5), layout="constrained")
    panels = {"Training loss": ["loss"], "ROUGE on dev": ["rouge_1", "rouge_2", "rouge_l"]}
    for axes, (title, names) in zip(figure.subplots(1, 2, sharex=True), panels.items(), strict=True):
        for name in names:
            having = [entry for entry in entries if name in entry]
            axes.plot([entry["step"] for entry in having], [entry[name] for entry in having], ".-", label=name)
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(path, dpi=110)
