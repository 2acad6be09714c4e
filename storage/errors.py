"""Storage knows nothing of the layers above it, so it has an error of its own."""


class StorageError(Exception):
    """The message is one sentence with the cause and the way out."""
