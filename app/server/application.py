"""The web application: the routes, their documentation, the screen and the guard before all."""

from importlib.metadata import version

from fastapi import FastAPI, Security
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline

from app.server import documents, endpoints, jobs, pages, questions, room
from app.server.guards import Guard
from app.server.refusals import explain_failures, refusals
from app.ui.screen import mount_screen
from core.library import Library
from core.settings import is_loopback

# Far above any answer sent back for export. Uploads have a limit of their own.
MAX_JSON_BYTES = 8 * 2**20

DESCRIPTION = """\
Ask questions of long PDFs. `doc` is a document's name or its `key`. `page` counts from 1 by \
position in the file. A `box` is `[x0, y0, x1, y1]` in fractions of the page as displayed."""


def create_app(library: Library, token: str) -> FastAPI:
    """`token` is accepted wherever the password is."""
    settings = library.settings
    # The guard does the checking. This tells the documentation of it.
    bearer = HTTPBearer(description="The server's password.", auto_error=False)
    app = FastAPIOffline(
        title="cmdr",
        version=version("cmdr"),
        description=DESCRIPTION,
        redoc_url=None,
        favicon_url="/favicon.ico",
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        generate_unique_id_function=lambda route: route.name,
        dependencies=[Security(bearer)] if settings.password else [],
        responses=refusals(400, 401, 422, 503),
        redirect_slashes=False,
        max_body_size=MAX_JSON_BYTES,
    )
    app.state.library = library
    app.state.endpoints = endpoints.Endpoints(settings)
    for public in (questions, documents, jobs, pages):
        app.include_router(public.router, prefix="/api")
    for private in (room, endpoints):
        app.include_router(private.router, prefix="/api", include_in_schema=False)
    explain_failures(app)
    mount_screen(app)
    accepted = (settings.password, token) if settings.password else ()
    app.add_middleware(Guard, local=is_loopback(settings.host), accepted=accepted)
    return app
