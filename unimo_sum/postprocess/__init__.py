"""From generated ids to printable text, and the check of that text against its source. No Paddle."""
