"""From text to token ids: the vocabulary, word pieces, `gen_encode` and fitting a long source. No Paddle."""
