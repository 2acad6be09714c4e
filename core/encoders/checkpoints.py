"""Model files, from a folder, this package or the Hugging Face hub.

A cached model touches no network.
"""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from core.errors import CmdrError, UnavailableError

SETTINGS, ADAPTER_SETTINGS, TRAINING_SETTINGS = "config.json", "adapter_config.json", "cmdr.json"
# Settings, tokenizers and safetensors: never pickles or code.
MODEL_FILES = ["*.json", "*.jinja", "*.safetensors", "artifact.metadata"]
# Known by their folders' names, so that a library outlives the place where cmdr is installed.
SHIPPED_ADAPTERS = Path(__file__).resolve().parent / "adapters"
# Between the revision of a checkpoint that is an adapter, and its base's.
_ON = "+"


def locate(name: str) -> str:
    """A name that means the same to every process: a folder's is its absolute path."""
    folder = _folder(name)
    if folder is None:
        return name
    folder = folder.resolve()
    return folder.name if folder.parent == SHIPPED_ADAPTERS else str(folder)


def identify(name: str) -> tuple[str, dict[str, Any]]:
    """A checkpoint's revision and settings, without downloading its weights.

    colpali-engine publishes a checkpoint as an adapter that names its base. The settings are then
    the base's, and the revision pins both.
    """
    revision, folder = _survey(name)
    if base := _base_of(name, folder):
        name, (base_revision, folder) = base, _survey(base)
        revision += _ON + base_revision
    return revision, _required(name, folder / SETTINGS)


def identify_adapter(name: str) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """An adapter's revision, PEFT's settings, and `cmdr train`'s if that made it."""
    revision, folder = _survey(name)
    settings = _required(name, folder / ADAPTER_SETTINGS)
    return revision, settings, read_settings(folder / TRAINING_SETTINGS)


def is_adapter(revision: str) -> bool:
    """Whether the checkpoint that `identify` gave this revision is an adapter on a base."""
    return _ON in revision


def fetch_with_base(name: str, revision: str) -> list[Path]:
    """A checkpoint's folder, after its base's if it is an adapter."""
    own, _, base_revision = revision.partition(_ON)
    folder = fetch(name, own)
    base = _base_of(name, folder)
    return [fetch(base, base_revision), folder] if base else [folder]


def fetch(name: str, revision: str) -> Path:
    """The folder that holds this revision of a model, downloaded with a progress bar if need be."""
    folder = _folder(name)
    if folder is None:
        folder = _from_hub(name, MODEL_FILES, _has_weights, revision)
    elif _fingerprint(folder) != revision:
        raise UnavailableError(
            f"The model in {name} has changed since the library was indexed with it; "
            "put it back, or run `cmdr reindex`."
        )
    if not _has_weights(folder):
        raise CmdrError(f"{name} lacks safetensors weights; fetch all of them, or another model.")
    return folder


def read_settings(file: Path) -> Any:
    """A model's JSON file. One that is absent sets nothing."""
    try:
        return json.loads(file.read_bytes()) if file.is_file() else {}
    except ValueError as error:
        raise CmdrError(f"{file} is not valid JSON ({error}); fetch the model again.") from error


def _folder(name: str) -> Path | None:
    shipped = {folder.name: folder for folder in SHIPPED_ADAPTERS.glob("*")}
    folder = shipped.get(name) or Path(name).expanduser()
    return folder if folder.is_dir() else None


def _survey(name: str) -> tuple[str, Path]:
    """A model's revision, and a folder that holds at least its settings."""
    if folder := _folder(name):
        return _fingerprint(folder), folder
    files = [SETTINGS, ADAPTER_SETTINGS, TRAINING_SETTINGS]
    folder = _from_hub(name, files, lambda cached: any((cached / f).is_file() for f in files))
    return folder.name, folder


def _required(name: str, file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise CmdrError(f"{name} has no {file.name}; name the folder that holds the model.")
    return read_settings(file)


def _base_of(name: str, folder: Path) -> str | None:
    if not (folder / ADAPTER_SETTINGS).is_file():
        return None
    base = read_settings(folder / ADAPTER_SETTINGS).get("base_model_name_or_path")
    # The path on the machine that trained it is of no use here.
    if not base or (base.startswith((".", "/")) and _folder(base) is None):
        raise CmdrError(
            f"{name} is an adapter whose base model ({base}) cannot be found; "
            "give it as --adapter, and the base as --encoder."
        )
    return base


def _has_weights(folder: Path) -> bool:
    """A download that was stopped may have left some of a large model's shards."""
    shards = read_settings(folder / "model.safetensors.index.json").get("weight_map", {})
    return any(folder.glob("*.safetensors")) and all(
        (folder / shard).is_file() for shard in set(shards.values())
    )


def _from_hub(
    name: str, files: list[str], is_whole: Callable[[Path], bool], revision: str | None = None
) -> Path:
    from huggingface_hub import errors, snapshot_download

    def get(**how: Any) -> Path:
        return Path(snapshot_download(name, revision=revision, allow_patterns=files, **how))

    try:
        try:
            if is_whole(cached := get(local_files_only=True)):
                return cached
        except errors.LocalEntryNotFoundError:
            pass
        return get()
    except errors.HFValidationError as error:
        raise CmdrError(
            f"{name} is neither a folder nor a Hugging Face model name; check the spelling."
        ) from error
    # The hub passes on whatever its HTTP and transfer libraries raise, which share no base class.
    except Exception as error:
        cause = (str(error.__cause__ or error) or type(error).__name__).splitlines()[0]
        cause = cause.rstrip(".").removesuffix(": None")
        raise UnavailableError(
            f"Could not download {name} from Hugging Face ({cause}); "
            "check the name, the connection and the free disk space, then try again."
        ) from error


def _fingerprint(folder: Path) -> str:
    """Stands for a revision where there is no hub to give one."""
    digest = hashlib.sha256()
    for file in sorted([*folder.glob("*.safetensors"), *folder.glob("*_Dense/*.safetensors")]):
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:40]
