"""A `Format` for each kind of sequence. It alone knows the marks, the positions and who sees whom."""
