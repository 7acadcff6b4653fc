"""UNIMO's sequence under its two objectives, with what its copy head and its windows need."""
