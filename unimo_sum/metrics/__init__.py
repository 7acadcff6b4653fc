"""Scores and reports. No Paddle."""
