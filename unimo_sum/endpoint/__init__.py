"""A model at an OpenAI-style address. Nothing here needs Paddle."""
