"""Nested dataclasses in one file, which can be mapped into memory instead of copied.

Not a pickle: a library may come from someone else. The file holds the arrays, then JSON with
their places and every other value, then the JSON's length and a checksum of all before it.
"""

import json
import math
import struct
import zlib
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, get_args, get_type_hints

import numpy as np

ALIGNMENT = 64
CHUNK_BYTES = 1 << 18
_ENDING = struct.Struct("<QI")

Value = TypeVar("Value")

_hints = cache(get_type_hints)


def write(value: Any, path: Path) -> None:
    def described(part: Any) -> dict[str, Any]:
        if is_dataclass(part):
            return {"fields": {f.name: described(getattr(part, f.name)) for f in fields(part)}}
        if not isinstance(part, np.ndarray):
            return {"value": part}
        file.write(bytes(-file.tell() % ALIGNMENT))
        dtype, offset = np.lib.format.dtype_to_descr(part.dtype), file.tell()
        file.write(part.ravel().view(np.uint8).data)
        return {"dtype": dtype, "shape": part.shape, "offset": offset}

    with path.open("w+b") as file:
        length = file.write(json.dumps(described(value)).encode())
        file.write(_ENDING.pack(length, _checksum(file, file.tell())))


def read(kind: type[Value], path: Path, copy: bool) -> Value:
    """Raises `OSError` for a file that is missing, and `ValueError` for one that is damaged."""
    with path.open("rb") as file:
        data = np.fromfile(file, np.uint8).data if copy else _mapping(path)
        end = len(data) - _ENDING.size
        length, checksum = _ENDING.unpack(data[end:]) if end > 0 else (0, None)
        if checksum != _checksum(file, end):
            raise ValueError(f"{path} has changed since it was written.")

    def rebuilt(kind: Any, part: dict[str, Any]) -> Any:
        if "fields" in part:
            kind = next(iter(get_args(kind)), kind)  # X, of `X | None`
            hints = _hints(kind).items()
            return kind(**{name: rebuilt(hint, part["fields"][name]) for name, hint in hints})
        if "value" in part:
            return part["value"]
        dtype = np.lib.format.descr_to_dtype(part["dtype"])
        # Unlike `np.ndarray`, this refuses to make pointers of a file's bytes.
        array = np.frombuffer(data, dtype, math.prod(part["shape"]), part["offset"])
        return array.reshape(part["shape"])

    return rebuilt(kind, json.loads(bytes(data[end - length : end])))


def _mapping(path: Path) -> memoryview:
    # Python's own mmap keeps the file open, and a library has more files than a process may open.
    import pyarrow

    with pyarrow.memory_map(str(path)) as file:
        return memoryview(file.read_buffer())


def _checksum(file: BinaryIO, end: int) -> int:
    """Through the file, since whatever is read through a map stays resident."""
    file.seek(0)
    checksum = 0
    for start in range(0, end, CHUNK_BYTES):
        checksum = zlib.crc32(file.read(min(CHUNK_BYTES, end - start)), checksum)
    return checksum
