"""The one settings object, read once from the environment."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from core.errors import CmdrError

# Far above real use. They bound what one request can cost.
MAX_QUESTION_CHARS = 2_000
MAX_HITS = 1_000
MAX_NAME_CHARS = 255


@dataclass(frozen=True)
class Settings:
    """Secrets are left out of `repr`, so that they cannot reach a log.

    Attributes:
        folder: the library.
        password: guards every route of the server.
        endpoint: the base URL of an OpenAI-compatible server that writes answers.
        endpoint_vision: whether that server's model is also sent page images.
        endpoint_budget: the most tokens to send it for one answer.
    """

    folder: Path
    host: str = "127.0.0.1"
    port: int = 7860
    password: str | None = field(default=None, repr=False)
    endpoint: str | None = None
    endpoint_model: str | None = None
    endpoint_key: str | None = field(default=None, repr=False)
    endpoint_vision: bool = False
    endpoint_budget: int | None = None

    @classmethod
    def load(cls, **overrides: Any) -> "Settings":
        """Overrides win over the environment, unless they are None."""
        port = _number("PORT")
        values: dict[str, Any] = {
            "folder": _variable("LIBRARY") or user_data_path("cmdr", appauthor=False),
            "host": _variable("HOST") or cls.host,
            "port": cls.port if port is None else port,
            "password": _variable("PASSWORD"),
            "endpoint": _variable("ENDPOINT"),
            "endpoint_model": _variable("ENDPOINT_MODEL"),
            "endpoint_key": _variable("ENDPOINT_KEY"),
            "endpoint_vision": str(_variable("ENDPOINT_VISION")).lower() in ("1", "true", "yes"),
            "endpoint_budget": _number("ENDPOINT_BUDGET"),
        }
        values |= {name: value for name, value in overrides.items() if value is not None}
        if not 0 <= values["port"] <= 65535:
            raise CmdrError(f"The port must be from 0 to 65535, not {values['port']}.")
        values["folder"] = Path(values["folder"]).expanduser().absolute()
        return cls(**values)


def _variable(name: str) -> str | None:
    return os.environ.get(f"CMDR_{name}") or None


def _number(name: str) -> int | None:
    value = _variable(name)
    try:
        return None if value is None else int(value)
    except ValueError:
        raise CmdrError(f"CMDR_{name} must be a whole number, not {value!r}.") from None
