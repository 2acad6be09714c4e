"""How a failure becomes a status code and a sentence, and how routes declare theirs."""

from dataclasses import asdict, dataclass
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path

from core.errors import (
    CmdrError,
    ConflictError,
    FileKindError,
    NotFoundError,
    PasswordError,
    UnavailableError,
)

Responses = dict[int | str, dict[str, Any]]

_STATUS = {NotFoundError: 404, ConflictError: 409, FileKindError: 415, UnavailableError: 503}
_MEANING = {
    400: "Refused, for the cause given.",
    401: "The server has a password, and the request lacks it.",
    404: "No such document, collection or page.",
    409: "Not possible with the library as it is now.",
    415: "Not a kind of file that can be added.",
    422: "The request does not fit its schema.",
    503: "The library's storage or a model cannot be used.",
}


@dataclass(frozen=True)
class Refusal:
    """`detail` gives the cause and the way out. `needs_password` is about a locked PDF."""

    detail: str
    needs_password: bool = False


def refuse(status: int, detail: str, needs_password: bool = False) -> Response:
    return JSONResponse(asdict(Refusal(detail, needs_password)), status)


def refusals(*statuses: int) -> Responses:
    """A route's `responses`, for the OpenAPI document."""
    return {status: {"model": Refusal, "description": _MEANING[status]} for status in statuses}


def explain_failures(app: FastAPI) -> None:
    app.exception_handler(CmdrError)(_explain)
    app.exception_handler(RequestValidationError)(_explain_misfit)
    app.exception_handler(405)(_explain_wrong_method)
    app.exception_handler(ClientDisconnect)(lambda request, error: Response(status_code=400))


def _explain(request: Request, error: CmdrError) -> Response:
    status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 400)
    return refuse(status, str(error), isinstance(error, PasswordError))


def _explain_wrong_method(request: Request, error: HTTPException) -> Response:
    """Starlette's own reply allows only the methods of the first route that has the path."""
    reply = refuse(405, f"{request.method} is not a method of this route: see /docs.")
    reply.headers.update(error.headers or {})
    for path, methods in request.app.openapi()["paths"].items():
        if compile_path(path)[0].match(request.scope["path"]):
            reply.headers["Allow"] = ", ".join(methods).upper()
    return reply


def _explain_misfit(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own reply repeats the request, key and all."""
    first = error.errors()[0]
    place = ".".join(str(part) for part in first["loc"])
    hint = " Send it with Content-Type: application/json." if isinstance(error.body, bytes) else ""
    return refuse(422, f"{place}: {first['msg']}.{hint}")
