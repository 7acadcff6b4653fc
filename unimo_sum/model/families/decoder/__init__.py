"""Chat models: Llama, Qwen 2 and 3, and ERNIE 4.5."""
