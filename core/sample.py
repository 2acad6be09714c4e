"""The sample manual, for a fictional device, and questions that show what cmdr does with it."""

import threading
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

SAMPLE_NAME = "Aldermere RW-40 manual.pdf"


@dataclass(frozen=True)
class Example:
    """The answer is on `page`, which makes sense only with `context_page` where there is one."""

    question: str
    page: int
    context_page: int | None


EXAMPLES = (
    Example("What is the tightening torque for the sleeve gland nut?", 9, 8),
    Example("What pressure must the expansion vessel be charged to?", 6, 5),
    Example("How many seconds does the standby recirculation flush run by default?", 10, 3),
    Example("What is the water pressure after the carbon block?", 4, None),
)

# This is PyMuPDF's only use outside a worker, and it is not thread-safe.
_lock = threading.Lock()


def write_sample(path: Path) -> None:
    """Always the same bytes, so that adding the sample again changes nothing."""
    from core.documents.typesetting import typeset

    source = files("core.documents").joinpath("sample_manual.md").read_text(encoding="utf-8")
    with _lock:
        path.write_bytes(typeset("Aldermere RW-40", "Rainwater Purifier", source))
