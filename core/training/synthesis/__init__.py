"""Training questions from documents: written by a model, or made from their structure."""
