"""Encoder-decoders: BART, Pegasus, T5 and mT5."""
