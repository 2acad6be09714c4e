"""What a job does, and how far it has got."""

from enum import StrEnum


class Stage(StrEnum):
    READ = "read"
    OCR = "ocr"
    ENCODE = "encode"


class State(StrEnum):
    PENDING = "pending"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
