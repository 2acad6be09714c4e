"""Reads how a document is built, and so which text is context for which."""
