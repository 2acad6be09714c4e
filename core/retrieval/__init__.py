"""A question in, explained hits out."""
