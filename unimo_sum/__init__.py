"""Train and run UNIMO summarizers on PaddlePaddle."""

__version__ = "0.1.0"
