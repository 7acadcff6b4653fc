"""UNIMO, as PaddleNLP and this project save it."""

from unimo_sum.model.weights import TIED_DECODER, WORD_EMBEDDINGS, Weights, rename


def convert_weights(weights: Weights) -> Weights:
    weights = rename(weights, [(r"^(?=embeddings|encoder)", "unimo.")])
    if TIED_DECODER in weights:
        weights.setdefault(WORD_EMBEDDINGS, weights.pop(TIED_DECODER))
    return weights
