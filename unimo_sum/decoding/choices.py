"""The tokens that may come next for each beam of a batch: those listed for its source, then the likeliest others."""

from collections.abc import Sequence

import numpy as np

from unimo_sum.batching.formats.base import NO_PLACE
from unimo_sum.batching.indices import stacked
from unimo_sum.decoding.backend import Predictions
from unimo_sum.decoding.constraints.combined import Constraints

MIN_PROB = 1e-27  # Paddle's softmax gives even a banned token e^-64


class Choices:
    """For all of a batch's sources at once, since a GPU waits for this."""

    def __init__(self, sources: Sequence[Constraints], vocab_size: int) -> None:
        format, self.rows = sources[0].draft.format, np.arange(len(sources))[:, None]
        self.ids = stacked([np.array([*each.listed, NO_PLACE]) for each in sources], NO_PLACE)
        self.is_real = (self.ids != NO_PLACE)[:, None]
        self.feed = format.feed([each.draft.prompt for each in sources], self.ids)
        self.stop_columns = np.array([[each.columns[stop] for stop in format.stop_ids] for each in sources])
        self.is_watched = np.zeros((len(sources), vocab_size), bool)
        self.is_watched[self.rows, self.feed.watched] = True

    def log_probs(self, predictions: Predictions) -> tuple[np.ndarray, np.ndarray]:
        """Ids and their log-probabilities, both [sources, beams, choices]."""
        sources, count = self.ids.shape
        by_row = predictions.ids, predictions.probs, predictions.watched
        top_ids, top_probs, watched = (each.reshape(sources, -1, each.shape[1]) for each in by_row)
        others = np.where(self.is_watched[self.rows[..., None], top_ids], 0, top_probs)
        probs = np.concatenate([watched * self.is_real, others], axis=2, dtype=np.float64)
        self.feed.weigh(probs, predictions.copy_weights)
        listed = probs[..., :count]
        np.maximum(listed, MIN_PROB * self.is_real, out=listed)  # it may be the only token allowed
        for column in self.stop_columns.T[1:]:  # the search knows one end mark
            listed[self.rows[:, 0], :, self.stop_columns[:, 0]] += listed[self.rows[:, 0], :, column]
            listed[self.rows[:, 0], :, column] = 0
        ids = np.concatenate([np.broadcast_to(self.ids[:, None], listed.shape), top_ids], axis=2)
        log_probs = np.log(np.maximum(probs, MIN_PROB))
        np.putmask(log_probs, ~(probs >= MIN_PROB), -np.inf)
        return ids, log_probs
