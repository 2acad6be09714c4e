"""Imports Gradio without its analytics, and without slow work that cmdr has no use for."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType


def import_gradio() -> ModuleType:
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    sys.meta_path.insert(0, finder := _Finder())
    try:
        return import_module("gradio")
    finally:
        sys.meta_path.remove(finder)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == "mcp":  # Gradio loads the SDK if it is installed, for an MCP server of its own.
            raise ModuleNotFoundError(name)
        spec = PathFinder.find_spec(name, path) if name == "gradio.component_meta" else None
        if spec and spec.origin:
            spec.loader = _WithoutStubs(name, spec.origin)
        return spec


class _WithoutStubs(SourceFileLoader):
    """Each component class would parse its own source, to rewrite its type stubs on the disk."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["create_or_modify_pyi"] = lambda *_: None
