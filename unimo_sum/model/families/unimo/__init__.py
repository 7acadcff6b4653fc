"""UNIMO: one stack of BERT's shape, which reads the source both ways and writes the summary under a causal mask."""
