"""What a summary must be. Constraints see text, so they hold whatever the vocabulary."""
