"""What is known of a network's cached step without Paddle: the shape of its cache, and an export's list of graphs."""

from typing import NamedTuple


class CacheShape(NamedTuple):
    """Each array is [sources, heads, slots, head_size] of float32."""

    arrays: int
    heads: int  # of keys and values, which several heads of queries may share
    head_size: int
