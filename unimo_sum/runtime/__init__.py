"""The process around the model: starting Paddle, ranks, threads, atomic files and progress."""
