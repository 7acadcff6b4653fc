"""BERT, as Transformers saves it."""

from unimo_sum.model.weights import Weights, rename

NAMES = [
    (r"^(bert\.)?embeddings\.LayerNorm", "unimo.encoder_norm"),
    (r"^(bert\.)?embeddings", "unimo.embeddings"),
    (r"^(bert\.)?encoder\.layer\.", "unimo.encoder.layers."),
    (r"attention\.self\.(q|k|v)[a-z]+", r"self_attn.\1_proj"),
    (r"attention\.output\.dense", "self_attn.out_proj"),
    (r"attention\.output\.LayerNorm", "norm1"),
    (r"intermediate\.dense", "linear1"),
    (r"output\.dense", "linear2"),
    (r"output\.LayerNorm", "norm2"),
    (r"^cls\.predictions\.transform\.dense", "lm_head.transform"),
    (r"^cls\.predictions\.transform\.LayerNorm", "lm_head.layer_norm"),
    (r"^cls\.predictions\.(decoder\.)?bias", "lm_head.decoder_bias"),
    (r"\.gamma$", ".weight"),
    (r"\.beta$", ".bias"),
]


def convert_weights(weights: Weights) -> Weights:
    # PyTorch keeps a linear layer's weight as [out, in], and Paddle as [in, out].
    return {name: array if "embeddings" in name else array.T for name, array in rename(weights, NAMES).items()}
