"""What routes are handed."""

from typing import Annotated

from fastapi import Depends, Request

from core.library import Library


async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


ServedLibrary = Annotated[Library, Depends(_library)]
