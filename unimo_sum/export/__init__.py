"""A checkpoint to a folder that ONNX Runtime runs, checked against it."""
