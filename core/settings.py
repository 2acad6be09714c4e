"""The one settings object, read once from flags, the environment and the library's own file."""

import os
from dataclasses import dataclass, field, fields
from ipaddress import ip_address
from pathlib import Path
from typing import Any

from platformdirs import user_data_path

from core.errors import CmdrError

# Far above real use. They bound what one request can cost.
MAX_QUESTION_CHARS = 2_000
MAX_HITS = 1_000
MAX_NAME_CHARS = 255

SETTINGS_FILE = "settings.toml"


@dataclass(frozen=True)
class Settings:
    """Secrets are left out of `repr`, so that they cannot reach a log.

    Attributes:
        folder: the library, or this machine's cache of a shared one.
        password: guards every route of the server.
        endpoint: the base URL of an OpenAI-compatible server that writes answers.
        endpoint_vision: whether that server's model is also sent page images.
        endpoint_budget: the most tokens to send it for one answer.
        catalog: the `postgresql://` URL of a shared library's catalog.
        storage: the `s3://` URL of a shared library's files and vectors.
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
    catalog: str | None = field(default=None, repr=False)
    storage: str | None = field(default=None, repr=False)

    @classmethod
    def load(cls, **flags: Any) -> "Settings":
        """A flag wins over `$CMDR_NAME`, and that over `name` in the file. None is no flag."""
        named = flags.pop("folder", None) or os.environ.get("CMDR_LIBRARY")
        folder = Path(named or user_data_path("cmdr", appauthor=False)).expanduser().absolute()
        values = _from_file(folder / SETTINGS_FILE)
        given = {name: value for name, value in flags.items() if value is not None}
        for stronger in (_from_environment(), given):
            # A key goes only to the address that it was given for.
            if len({each["endpoint"] for each in (values, stronger) if "endpoint" in each}) > 1:
                values.pop("endpoint_key", None)
            values |= stronger
        settings = cls(folder, **values)
        if not 0 <= settings.port <= 65535:
            raise CmdrError(f"The port must be from 0 to 65535, not {settings.port}.")
        return settings


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


_TYPES = {each.name: each.type for each in fields(Settings) if each.name != "folder"}


def _from_environment() -> dict[str, Any]:
    variables = {name: f"CMDR_{name.upper()}" for name in _TYPES}
    return {
        name: _parsed(name, text, variable)
        for name, variable in variables.items()
        if (text := os.environ.get(variable))
    }


def _from_file(path: Path) -> dict[str, Any]:
    if not os.path.lexists(path):
        return {}
    import tomllib

    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise CmdrError(f"{path} cannot be read as UTF-8 TOML ({error}): mend it.") from None
    # A misspelt password would otherwise leave the server open.
    if unknown := written.keys() - _TYPES:
        raise CmdrError(f'{path} has no setting "{min(unknown)}": use {", ".join(_TYPES)}.')
    return {
        name: _parsed(name, str(value), f"{name} in {path}")
        for name, value in written.items()
        if value != ""
    }


def _parsed(name: str, text: str, source: str) -> str | int | bool:
    if _TYPES[name] is bool:
        return text.lower() in ("1", "true", "yes")
    try:
        return int(text) if _TYPES[name] in (int, int | None) else text
    except ValueError:
        raise CmdrError(f"{source} must be a whole number, not {text!r}.") from None
