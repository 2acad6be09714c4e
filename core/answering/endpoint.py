"""Where written answers come from. There is no default: pages leave only if the user says where."""

from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from core.errors import CmdrError

if TYPE_CHECKING:
    from core.settings import Settings

# With the reply, these fit a context of 4,096 tokens, which local servers tend to start with,
# and one of 8,192, the least that holds a few page images.
TEXT_BUDGET = 3200
VISION_BUDGET = 7200
# Room for the instructions, a question and a few paragraphs.
SMALLEST_BUDGET = 1000


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server.

    Attributes:
        url: the API's base, such as `http://localhost:11434/v1`.
        vision: whether the model is sent page images as well as text.
        budget: the most tokens that one request may hold; None for the default.
        timeout: seconds of silence after which the server is given up on.
    """

    url: str
    model: str
    key: str | None = field(default=None, repr=False)
    vision: bool = False
    budget: int | None = None
    timeout: float = 120

    def __post_init__(self) -> None:
        # The messages repeat no value, since any of them may be a key pasted in the wrong place.
        if not _is_base_url(self.url):
            raise CmdrError(
                "The endpoint must be a plain http or https address, such as "
                "http://localhost:11434/v1, with any key given separately."
            )
        if not self.model.strip():
            raise CmdrError("The endpoint needs a model's name; give one (CMDR_ENDPOINT_MODEL).")
        if self.key and not all("!" <= character <= "~" for character in self.key):
            raise CmdrError("The endpoint's key holds a space or an odd character; copy it again.")
        if self.tokens < SMALLEST_BUDGET:
            raise CmdrError(f"The endpoint's budget must be at least {SMALLEST_BUDGET} tokens.")

    @classmethod
    def from_settings(cls, settings: "Settings") -> "Endpoint | None":
        if not settings.endpoint:
            return None
        return cls(
            url=settings.endpoint,
            model=settings.endpoint_model or "",
            key=settings.endpoint_key,
            vision=settings.endpoint_vision,
            budget=settings.endpoint_budget,
        )

    @property
    def tokens(self) -> int:
        """The budget in force."""
        default = VISION_BUDGET if self.vision else TEXT_BUDGET
        return default if self.budget is None else self.budget

    @property
    def local(self) -> bool:
        """Whether the server is on this machine."""
        host = urlsplit(self.url).hostname or ""
        with suppress(ValueError):
            return ip_address(host).is_loopback
        return host == "localhost"

    @property
    def destination(self) -> str:
        """Where pages go, in words for the screen."""
        address = urlsplit(self.url).netloc
        return f"{address} (this computer)" if self.local else address


def _is_base_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        reachable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    plain = url.isprintable() and " " not in url and "@" not in parts.netloc
    return reachable and plain and not parts.query and not parts.fragment
