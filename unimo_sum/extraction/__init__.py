"""Abstracts made of the source's own sentences, for when the network has too few pairs to learn to write them."""
