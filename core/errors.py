"""Failures that a user can act on. Interfaces show the message and never a traceback."""


class CmdrError(Exception):
    """The message is one sentence with the cause and the way out."""


class NotFoundError(CmdrError):
    """No such document, page or job."""


class PasswordError(CmdrError):
    """The file needs a password, or the one given is wrong."""


class FileKindError(CmdrError):
    """The file is of a kind that a library cannot hold."""


class ConflictError(CmdrError):
    """The request is sound, but not for the library as it is now."""


class UnavailableError(CmdrError):
    """The fault is not the request's: a disk, a database or a model cannot be used."""
