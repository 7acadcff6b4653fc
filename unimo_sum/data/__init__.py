"""Data files in and out: formats, columns, splits and statistics. No Paddle."""
