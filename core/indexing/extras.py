"""Parts of the program whose libraries are installed only on request."""

from collections.abc import Iterator
from contextlib import contextmanager

from core.errors import CmdrError


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Around the imports of an optional extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise CmdrError(
            f"This needs the package {error.name}: install cmdr with its [{extra}] extra, as "
            "docs/team.md shows."
        ) from error
