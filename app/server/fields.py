"""Kinds of value that several requests hold.

Limits are only declared here. The library checks them, in the same words for every interface.
"""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from core.sample import EXAMPLES
from core.settings import MAX_NAME_CHARS, MAX_QUESTION_CHARS

# Requests in the documentation can be run as they stand, once the sample manual is added.
EXAMPLE = EXAMPLES[0]
NAME_LIMITS: dict[str, Any] = {"minLength": 1, "maxLength": MAX_NAME_CHARS}


def _only_number(value: object) -> object:
    if isinstance(value, bool | str):
        raise ValueError("it must be a number")
    return value


# As in JSON Schema, 3.0 is a whole number, and neither "3" nor true is.
Whole = Annotated[int, BeforeValidator(_only_number)]

Question = Annotated[
    str,
    Field(
        examples=[EXAMPLE.question],
        json_schema_extra={"minLength": 1, "maxLength": MAX_QUESTION_CHARS},
    ),
]
