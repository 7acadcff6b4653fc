"""Files, tokens and clean text. No Paddle."""
