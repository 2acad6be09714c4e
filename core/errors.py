"""Failures that a user can act on. Interfaces show the message and never a traceback."""


class CmdrError(Exception):
    """The message is one sentence with the cause and the way out."""


class NotFoundError(CmdrError):
    """No such document, page or job."""


class PasswordError(CmdrError):
    """The file needs a password, or the one given is wrong."""
