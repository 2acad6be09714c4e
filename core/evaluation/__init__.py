"""Measures retrieval against labelled questions."""
