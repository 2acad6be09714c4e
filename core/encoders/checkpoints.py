"""Model files, from a folder or the Hugging Face hub. A cached model touches no network."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from core.errors import CmdrError

# Settings, tokenizers and safetensors: never pickles or code.
MODEL_FILES = ["*.json", "*.jinja", "*.safetensors", "artifact.metadata"]


def locate(name: str) -> str:
    """A folder as an absolute path, which means the same to every process; a hub name as it is."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else name


def identify(name: str, settings_file: str = "config.json") -> tuple[str, dict[str, Any]]:
    """A model's revision and settings, without downloading its weights."""
    if Path(name).is_dir():
        if not (Path(name) / settings_file).is_file():
            raise CmdrError(f"{name} has no {settings_file}; name the folder that holds the model.")
        return _fingerprint(Path(name)), read_settings(Path(name) / settings_file)
    from huggingface_hub import hf_hub_download

    file = _from_hub(name, lambda **how: hf_hub_download(name, settings_file, **how), Path.is_file)
    return file.parent.name, read_settings(file)


def fetch(name: str, revision: str) -> Path:
    """The folder that holds this revision of a model, downloaded with a progress bar if need be."""
    if Path(name).is_dir():
        folder = Path(name)
        if _fingerprint(folder) != revision:
            raise CmdrError(
                f"The model in {name} has changed since the library was indexed with it; "
                "put it back, or run `cmdr reindex`."
            )
    else:
        from huggingface_hub import snapshot_download

        folder = _from_hub(
            name,
            lambda **how: snapshot_download(
                name, revision=revision, allow_patterns=MODEL_FILES, **how
            ),
            _has_weights,
        )
    if not _has_weights(folder):
        raise CmdrError(f"{name} has no safetensors weights; choose a model that has them.")
    return folder


def read_settings(file: Path) -> Any:
    """A model's JSON file. One that is absent sets nothing."""
    try:
        return json.loads(file.read_bytes()) if file.is_file() else {}
    except ValueError as error:
        raise CmdrError(f"{file} is not valid JSON ({error}); fetch the model again.") from error


def _has_weights(folder: Path) -> bool:
    return any(folder.glob("*.safetensors"))


def _from_hub(name: str, get: Callable[..., Any], is_whole: Callable[[Path], bool]) -> Path:
    from huggingface_hub import errors

    try:
        try:
            if is_whole(cached := Path(get(local_files_only=True))):
                return cached
        except errors.LocalEntryNotFoundError:
            pass
        return Path(get())
    except errors.HFValidationError as error:
        raise CmdrError(
            f"{name} is neither a folder nor a Hugging Face model name; check the spelling."
        ) from error
    # The hub passes on whatever its HTTP and transfer libraries raise, which share no base class.
    except Exception as error:
        cause = (str(error.__cause__ or error) or type(error).__name__).splitlines()[0]
        cause = cause.rstrip(".").removesuffix(": None")
        raise CmdrError(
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
