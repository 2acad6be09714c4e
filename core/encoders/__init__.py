"""Pages and questions in, vectors out."""
