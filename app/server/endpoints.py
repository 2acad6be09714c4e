"""The endpoint that writes answers.

A request names its endpoint, so each reader chooses where their pages go. Keys stay here, in
memory, each filed under the address that it was given for.
"""

from dataclasses import replace
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, Field, StrictBool

from app.server.fields import Whole
from core.answering.endpoint import Endpoint
from core.settings import Settings

router = APIRouter()


class EndpointChoice(BaseModel):
    """A `key` of None means the one kept for this address, and an empty one means no key."""

    url: str
    model: str
    key: str | None = Field(default=None, repr=False)
    vision: StrictBool = False
    budget: Whole | None = None


class Endpoints:
    """The environment's endpoint, and the keys given since the server started."""

    def __init__(self, settings: Settings) -> None:
        self.default = Endpoint.from_settings(settings)
        self._keys: dict[str, str | None] = {}
        if self.default:
            self.keep_key(self.default)

    def keep_key(self, endpoint: Endpoint) -> None:
        self._keys[endpoint.url.rstrip("/")] = endpoint.key

    def resolve(self, choice: EndpointChoice) -> Endpoint:
        endpoint = Endpoint(**choice.model_dump())
        key = self._keys.get(endpoint.url.rstrip("/")) if choice.key is None else choice.key
        return replace(endpoint, key=key or None)


async def _endpoints(request: Request) -> Endpoints:
    endpoints: Endpoints = request.app.state.endpoints
    return endpoints


KnownEndpoints = Annotated[Endpoints, Depends(_endpoints)]


@router.get("/endpoint")
def default_endpoint(endpoints: KnownEndpoints) -> dict[str, Any] | None:
    """The endpoint set in the server's environment, if any."""
    return _describe(endpoints.default) if endpoints.default else None


@router.post("/endpoint")
def check_endpoint(choice: EndpointChoice, endpoints: KnownEndpoints) -> dict[str, Any]:
    """Check an endpoint's settings and keep its key. Nothing is sent to it."""
    endpoint = endpoints.resolve(choice)
    endpoints.keep_key(endpoint)
    return _describe(endpoint)


def _describe(endpoint: Endpoint) -> dict[str, Any]:
    shown = ("url", "model", "vision", "budget", "destination", "local")
    return {name: getattr(endpoint, name) for name in shown} | {"has_key": bool(endpoint.key)}
