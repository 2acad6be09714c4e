"""What a library keeps: in a folder, or in PostgreSQL and a bucket."""
