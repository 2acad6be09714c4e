"""What the frozen part of a model makes of an input, kept on disk so that it is worked out once."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import torch

Item = TypeVar("Item")
Features = TypeVar("Features")

# A large set's features outgrow any disk. Those that do not fit are worked out each time.
SPARE_BYTES = 10 << 30


class FeatureCache:
    """Several processes may share a folder. `model` names the frozen weights."""

    def __init__(self, folder: Path, model: str) -> None:
        self._folder, self._model = folder, model
        folder.mkdir(parents=True, exist_ok=True)

    def get(
        self,
        items: Sequence[Item],
        name: Callable[[Item], object],
        compute: Callable[[list[Item]], Sequence[Features]],
    ) -> list[Features]:
        """Each item's features. Items of one `name` are the same, and are computed once."""
        paths = [self._path(name(item)) for item in items]
        missing = {path: item for path, item in zip(paths, items, strict=True) if not path.exists()}
        with torch.no_grad():
            found = dict(zip(missing, compute([*missing.values()]) if missing else (), strict=True))
        for path, features in found.items():
            self._keep(path, features)
        return [found[path] if path in found else torch.load(path, "cpu") for path in paths]

    def _path(self, name: object) -> Path:
        return self._folder / hashlib.sha256(f"{self._model} {name}".encode()).hexdigest()[:32]

    def _keep(self, path: Path, features: object) -> None:
        if shutil.disk_usage(self._folder).free > SPARE_BYTES:
            save_whole(features, path)


def save_whole(value: object, path: Path) -> None:
    """A process that is killed leaves no half of a file."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        torch.save(value, Path(scratch, "draft"))
        Path(scratch, "draft").replace(path)
