"""A background thread has no caller to raise to, so its failures are kept as sentences."""

import logging

from core.errors import CmdrError
from core.indexing.names import storable

logger = logging.getLogger(__name__)


def cause_of(error: Exception) -> str:
    if isinstance(error, CmdrError):
        return storable(str(error))
    logger.debug("Background work failed", exc_info=error)
    return storable(f"The work stopped on {type(error).__name__} ({error}).")
