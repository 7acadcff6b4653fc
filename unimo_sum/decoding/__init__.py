"""Sources in, hypotheses out."""
