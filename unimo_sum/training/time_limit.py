"""`--max_minutes` as a number of steps, so that the learning rate has decayed when the time is up."""

import logging
from collections import deque
from collections.abc import Sequence

from unimo_sum.runtime import ranks
from unimo_sum.training.run_folder import State

logger = logging.getLogger(__name__)
TIMED_SHARE, TIMED_SECONDS = 0.1, 120  # the pace is measured over the lesser of the two
TOLERANCE = 0.03  # of the time; within it the plan stands, so that a steady machine's run can be repeated
PAUSE = 5  # times the pace; a longer step was paused, as by Ctrl-Z, and says little of the steps to come
ROUGHLY = 0.1  # of the steps; an early estimate stands within it, or run.yaml would list every step
CHECKS = 100  # in a run; each makes the ranks wait for one another


class TimeLimit:
    """Sets a state's `total_steps` by rank 0's clock: first from its early pace, and again if that changes."""

    def __init__(self, minutes: float, state: State) -> None:
        self.seconds, self.state, self.first_step = 60 * minutes, state, state.step + 1
        self.timed_seconds = min(TIMED_SHARE * self.seconds, TIMED_SECONDS)
        self.recent: deque[float] = deque()  # the durations of the steps within that time
        self.said_pace_changed = False

    def stepped(self, seconds: float) -> None:
        state = self.state
        state.seconds += seconds
        if state.step == self.first_step:  # it also allocates
            return
        self.recent.append(min(seconds, PAUSE * self.pace) if state.timed and self.recent else seconds)
        while sum(self.recent) - self.recent[0] >= self.timed_seconds:
            self.recent.popleft()
        if not state.timed:
            self.plan()
        elif state.step < state.total_steps and state.step % max(1, state.total_steps // CHECKS) == 0:
            self.keep_to_plan()

    @property
    def pace(self) -> float:
        return max(sum(self.recent) / len(self.recent), 1e-6)  # a coarse clock may not have moved

    def steps_that_fit(self, most: int) -> int:
        """At least one more, which is taken at the decayed rate."""
        return min(most, self.state.step + max(1, int((self.seconds - self.state.seconds) / self.pace)))

    def plan(self) -> None:
        """Until `timed_seconds` have passed an estimate serves, or warm-up would be the uncut run's."""
        state = self.state
        state.uncut_steps = state.uncut_steps or state.total_steps
        own = [self.steps_that_fit(state.uncut_steps), state.seconds >= self.timed_seconds]
        total, state.timed = ranks.of_first(own)
        if state.timed or abs(total - state.total_steps) > ROUGHLY * total:
            state.set_total_steps(total)
        if state.timed and state.is_cut:
            logger.info("Training will take %d steps, to fit --max_minutes.", state.total_steps)

    def keep_to_plan(self) -> None:
        """Cut steps if the machine has slowed, and give them back if it recovers."""
        state, total = self.state, self.state.total_steps
        state.planned_steps = state.planned_steps or total
        if abs(state.seconds + self.pace * (total - state.step) - self.seconds) > TOLERANCE * self.seconds:
            total = self.steps_that_fit(state.planned_steps)
        total = ranks.of_first(total)
        if total != state.total_steps and not self.said_pace_changed:
            self.said_pace_changed = True
            logger.info("The pace has changed. The steps will follow it, to fit --max_minutes: %d for now.", total)
        state.set_total_steps(total)


class RecordedLimit:
    """Sets a state's `total_steps` as an earlier run's clock did."""

    def __init__(self, schedule: Sequence[str], state: State) -> None:
        self.state = state
        self.totals = {int(done): int(total) for done, total in (entry.split("/") for entry in schedule)}
        state.uncut_steps = state.uncut_steps or state.total_steps
        self.stepped(0)

    def stepped(self, seconds: float) -> None:
        self.state.set_total_steps(self.totals.get(self.state.step, self.state.total_steps))
