"""Tokenizers that take any text as text."""

from pathlib import Path

from tokenizers import Tokenizer

from core.errors import CmdrError


def read_tokenizer(folder: Path) -> Tokenizer:
    file = folder / "tokenizer.json"
    if not file.is_file():
        raise CmdrError(f"{folder} has no {file.name}; save the model with a fast tokenizer.")
    return plain_tokenizer(file.read_text(encoding="utf-8"))


def plain_tokenizer(serialised: str) -> Tokenizer:
    """It never cuts or pads, and reads "[SEP]" on a page or in a question as mere characters."""
    tokenizer = Tokenizer.from_str(serialised)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return tokenizer


def well_formed(text: str) -> str:
    """Tokenizers refuse the lone surrogates that a badly encoded argument brings. Keeps offsets."""
    return text.encode(errors="replace").decode()
