"""The web application: the routes, the screen and the guard in front of both."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.requests import ClientDisconnect

from app.server import documents, endpoints, pages, questions
from app.server.guards import Guard, is_loopback
from app.ui.screen import mount_screen
from core.errors import CmdrError, NotFoundError, PasswordError
from core.library import Library

# Far above any answer sent back for export. Uploads have a limit of their own.
MAX_JSON_BYTES = 8 * 2**20


def create_app(library: Library, token: str) -> FastAPI:
    """`token` is accepted wherever the password is."""
    settings = library.settings
    app = FastAPI(openapi_url=None, max_body_size=MAX_JSON_BYTES)
    app.state.library = library
    app.state.endpoints = endpoints.Endpoints(settings)
    for routes in (questions, pages, documents, endpoints):
        app.include_router(routes.router)
    app.exception_handler(CmdrError)(_explain_failure)
    app.exception_handler(RequestValidationError)(_explain_bad_request)
    app.exception_handler(ClientDisconnect)(lambda request, error: Response(status_code=400))
    mount_screen(app)
    accepted = (settings.password, token) if settings.password else ()
    app.add_middleware(Guard, local=is_loopback(settings.host), accepted=accepted)
    return app


def _explain_failure(request: Request, error: CmdrError) -> Response:
    reply = {"detail": str(error), "needs_password": isinstance(error, PasswordError)}
    return JSONResponse(reply, 404 if isinstance(error, NotFoundError) else 400)


def _explain_bad_request(request: Request, error: RequestValidationError) -> Response:
    """FastAPI's own reply repeats the request, key and all."""
    first = error.errors()[0]
    place = ".".join(str(part) for part in first["loc"])
    return JSONResponse({"detail": f"{place}: {first['msg']}."}, 422)
