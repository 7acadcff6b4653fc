"""Data files: read as records, spooled for training, and written back with predictions."""
