"""Holds only the public import path of the tokenizer."""
