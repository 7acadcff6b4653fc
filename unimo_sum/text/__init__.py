"""Rules of written language, each stated once, and the tokenizers."""
