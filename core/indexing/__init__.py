"""Durable jobs that take a document from a file to a searchable index."""
