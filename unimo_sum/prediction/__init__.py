"""Whole files through a summarizer: over the ranks, resumable, and scored."""
