"""The reading room: a Gradio page made of `gr.HTML` panels.

A panel is three files in `static/panels`: fixed markup, its style and its script. The scripts fetch
JSON from the server's routes and add it to the page as text nodes. Nothing from a document or a
user passes through Gradio, which evaluates its templates as JavaScript.
"""

import mimetypes
import re
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from app.ui.lean_gradio import import_gradio

gr = import_gradio()

STATIC = Path(__file__).with_name("static")
# All that the page needs of Gradio. Its other routes upload, serve and fetch files, and stay shut.
GRADIO_PATHS = re.compile(
    r"/|/config|/theme\.css|/favicon\.ico|/manifest\.json|/pwa_icon|/(assets|static)/.+"
)


def mount_screen(app: FastAPI) -> None:
    """Add the screen at `/`."""
    # The Windows registry may call these plain text, which a browser refuses to run or apply.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    app.mount("/ui", StaticFiles(directory=STATIC))
    gradio_host = gr.mount_gradio_app(
        FastAPI(openapi_url=None),
        _layout(),
        "/",
        theme=gr.themes.Base(font=["sans-serif"], font_mono=["monospace"]),  # No web fonts.
        head_paths=STATIC / "head.html",
        favicon_path=str(STATIC / "favicon.svg"),
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
        mcp_server=False,
        pwa=False,
    )
    # Mounted at "/", it would also take a route's wrong methods, which are owed a 405.
    app.router.default = _page_only(gradio_host)


def _layout() -> Any:
    with (
        gr.Blocks(title="cmdr", fill_width=True, analytics_enabled=False) as blocks,
        gr.Column(elem_id="room"),
    ):
        _panels("question", "alerts", "library")
        with gr.Row(elem_id="desk"):
            with gr.Column(elem_id="results"):
                _panels("answer", "hits")
            _panels("viewer", "chain")
        _panels("compare", "endpoint", "prompt")
    return blocks


def _panels(*names: str) -> None:
    for name in names:
        gr.HTML(
            html_template=(STATIC / "panels" / f"{name}.html").read_text(encoding="utf-8"),
            js_on_load=(STATIC / "mount.js").read_text(encoding="utf-8"),
            apply_default_css=False,
            elem_classes="panel",
            panel=name,
        )


def _page_only(gradio_host: ASGIApp) -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        needed = scope.get("method") in ("GET", "HEAD") and GRADIO_PATHS.fullmatch(scope["path"])
        target = gradio_host if needed else JSONResponse({"detail": "Not Found"}, 404)
        await target(scope, receive, send)

    return app
