"""The reading half of `Library`, through a running server."""

import json
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from functools import cache
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from pydantic import TypeAdapter, ValidationError

from app.server.announcement import Address, announced
from app.server.shapes import AnswerLine, PageText
from core.answering.answer import Answer
from core.answering.endpoint import Endpoint
from core.errors import CmdrError, NotFoundError
from core.retrieval.results import Heatmap, SearchOptions, SearchResult
from core.settings import Settings

if TYPE_CHECKING:
    from core.library import DocumentStatus

_reader = cache(TypeAdapter)


@dataclass(frozen=True)
class ServerClient:
    """Each method gives what `Library`'s of that name would give."""

    address: Address

    def documents(self) -> list["DocumentStatus"]:
        from core.indexing.status import DocumentStatus

        return self._read(list[DocumentStatus], "documents")

    def document(self, doc: str) -> "DocumentStatus":
        from core.indexing.status import DocumentStatus

        return self._read(DocumentStatus, f"documents/{quote(doc, safe='')}")

    def search(self, query: str, options: SearchOptions) -> SearchResult:
        return self._read(SearchResult, "search", {"query": query, **asdict(options)})

    def ask(
        self, query: str, options: SearchOptions, endpoint: Endpoint | None = None
    ) -> Generator[Answer, None, None]:
        """Answers through `endpoint` and with its key, whatever the server's own are."""
        choice = asdict(endpoint) | {"key": endpoint.key or ""} if endpoint else None
        body = {"query": query, "endpoint": choice, **asdict(options)}
        with self._request("ask/stream", body) as response:
            first = line = _reader(AnswerLine).validate_json(response.readline())
            while not line.failed:
                result = line.result or first.result
                yield Answer(line.text, line.citations, result, line.model, line.notice, line.done)
                if line.done:
                    return
                line = _reader(AnswerLine).validate_json(response.readline())
        raise CmdrError(line.notice)

    def heatmap(self, query: str, doc: str, page: int) -> Heatmap:
        return self._read(Heatmap, "heatmap", {"query": query, "doc": doc, "page": page})

    def page(self, doc: str, number: int) -> PageText:
        return self._read(PageText, f"page/text?{urlencode({'doc': doc, 'page': number})}")

    def render(self, doc: str, number: int, width: int) -> bytes:
        place = urlencode({"doc": doc, "page": number, "width": width})
        with self._request(f"page/image?{place}") as response:
            return response.read()

    def _read(self, shape: Any, route: str, body: dict[str, Any] | None = None) -> Any:
        with self._request(route, body) as response:
            return _reader(shape).validate_json(response.read())

    @contextmanager
    def _request(self, route: str, body: dict[str, Any] | None = None) -> Iterator[HTTPResponse]:
        method, content = ("POST", json.dumps(body)) if body else ("GET", None)
        headers = {
            "Content-Type": "application/json",
            "Authorization": f"Bearer {self.address.token}",
        }
        # http.client ignores proxy settings, which would carry the question off the machine.
        try:
            with closing(HTTPConnection(self.address.host, self.address.port)) as connection:
                connection.request(method, f"/api/{route}", content, headers)
                response = connection.getresponse()
                if response.status != 200:
                    raise _refusal(response)
                yield response
        except (OSError, HTTPException) as error:
            raise CmdrError(f"The running server did not answer ({error}); try again.") from error
        except ValidationError as error:
            raise CmdrError("The running server's reply is not understood: restart it.") from error


def running_server(settings: Settings) -> ServerClient | None:
    """The server that is serving this library now, if there is one."""
    address = announced(settings)
    return ServerClient(address) if address else None


def _refusal(response: HTTPResponse) -> CmdrError:
    if response.headers.get_content_type() != "application/json":
        return CmdrError(f"The running server failed: {response.reason}.")
    return (NotFoundError if response.status == 404 else CmdrError)(json.load(response)["detail"])
