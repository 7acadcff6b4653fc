"""Estimates of a request's work before it runs, in passes of one token through the network."""

from collections.abc import Sequence

from unimo_sum.summarizer import Plan

STEP_TOKENS = 40  # a decoding step reads all the weights, however few its beams: on a CPU, as long as 40 tokens take
SCAN_CHARS = 250  # Python runs over this many characters of a text in the time of one token
SCANS = 4  # to clean and fit all of a text, read by the model or not; each candidate's evidence takes one more
REDRAW_TOKENS = 700  # a sample that meets a constraint may try most of the vocabulary


def text_cost(chars: int, plan: Plan) -> int:
    """What a text of this length adds to a round. Each character is taken for a token."""
    decoding = plan.decoding
    network = min(chars, plan.most_read) + plan.beams * decoding.max_dec_len
    scans = (SCANS + decoding.num_candidates) * chars // SCAN_CHARS
    redraws = REDRAW_TOKENS * plan.beams if decoding.decode_strategy == "sampling" and decoding.guarded else 0
    return network + scans + redraws


def request_cost(lengths: Sequence[int], plan: Plan) -> int:
    """The work of texts of these lengths in a round of their own."""
    return STEP_TOKENS * plan.decoding.max_dec_len + sum(text_cost(chars, plan) for chars in lengths)


def short_request_cost(default: Plan) -> int:
    """The most that a short request costs: somewhat more than one full source at the server's own settings."""
    return max(2000, request_cost([default.lengths.max_seq_len], default) * 3 // 2)


def round_cost(default: Plan) -> int:
    """The most that a round's texts cost together: one batch of full sources at the server's own settings."""
    return default.batch_size * text_cost(default.lengths.max_seq_len, default)
