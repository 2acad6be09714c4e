"""Rows on making vectors: `cmdr add` beside sentence-transformers, pooling, and the disk."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench, Figure, opened, race
from benchmarks.environments import run_peer
from benchmarks.peers.shared import POOL_FACTOR, timed
from benchmarks.processes import time_cmdr
from core.encoders import checkpoints
from core.encoders.passages import PASSAGE_TOKENS, cut_passages
from core.encoders.pooling import pool
from core.encoders.recipe import resolve_recipe
from core.encoders.tokens import read_tokenizer
from core.evaluation.pooled_shelf import PooledShelf
from core.retrieval.cache import VolumeCache
from storage.vectors import Row, VectorTable

# As many as ColQwen2 gives a page.
PAGE_VECTORS = 768
DISK_TARGETS = {3: 0.55, 5: 0.35}
_DESCRIBE = """from core.encoders.loading import load_encoder, load_models
from core.encoders.recipe import resolve_recipe
load_models(recipe := resolve_recipe("text"))
print(load_encoder(recipe).describe())"""


def unpooled(bench: Bench) -> Path:
    """A library of the manual alone, with every vector kept."""
    manual = bench.excerpt(bench.sizes.manual)
    add = "add", "--encoder", "text", "--pool", 1, manual
    return bench.made(f"unpooled-{bench.sizes.manual}", lambda path: time_cmdr(path, *add))


def indexing(bench: Bench) -> list[Figure]:
    return _beside_the_peer(bench, "indexing", os.environ, {"defaults": 4, "bfloat16": 1.2})


def indexing_with_avx2(bench: Bench) -> list[Figure]:
    if sys.platform != "linux" or "cpuid_fault" not in Path("/proc/cpuinfo").read_text("utf-8"):
        return [Figure("indexing capped at AVX2", "not measured: it needs Linux and cpuid_fault")]
    build = ["cc", "-O2", "-shared", "-fPIC", str(Path(__file__).with_name("avx2.c")), "-o"]
    cap = bench.made("avx2.so", lambda path: subprocess.run([*build, path], check=True))
    env = os.environ | {"LD_PRELOAD": str(cap)}
    return _beside_the_peer(bench, "indexing capped at AVX2", env, {"defaults": 1.5})


def _beside_the_peer(
    bench: Bench, what: str, env: Mapping[str, str], targets: Mapping[str, float]
) -> list[Figure]:
    """Ours is timed from launch to searchable, and the peer on encoding the same passages."""
    recipe = resolve_recipe("text")
    model = checkpoints.fetch(recipe.checkpoint, recipe.revision)
    tokenizer = read_tokenizer(model)
    with opened(unpooled(bench)) as library:
        pages = library.shelf.pages(library.volumes()[0])
        ids = [
            p.ids.tolist() for page in pages for p in cut_passages(page, tokenizer, PASSAGE_TOKENS)
        ]
    # What happens once for a machine is no part of indexing: downloads, conversion, compiling.
    runtime = subprocess.check_output([sys.executable, "-c", _DESCRIBE], env=env, text=True)
    figures = []
    with bench.scratch() as scratch:
        add = "add", "--encoder", "text"
        time_cmdr(scratch / "first", *add, bench.excerpt(1), env=env)
        ours = time_cmdr(scratch / "library", *add, bench.excerpt(bench.sizes.manual), env=env)
        what += f", {bench.sizes.manual} pages, {sum(map(len, ids)):,} tokens ({runtime.strip()})"
        passages = scratch / "passages.json"
        texts = tokenizer.decode_batch(ids, skip_special_tokens=False)
        passages.write_text(json.dumps(texts), encoding="utf-8")
        for setting, target in targets.items():
            task = setting, model, passages
            theirs, found = run_peer("run_sentence_transformers", bench.work, *task, env=env)
            peer = f"sentence-transformers, {setting}, {found}"
            figures.append(race(what, ours, peer, theirs, target))
    return figures


def pooling(bench: Bench) -> list[Figure]:
    with opened(unpooled(bench)) as library, bench.scratch() as scratch:
        stored = np.concatenate([p.vectors for p in library.shelf.vectors(library.volumes()[0])])
        count = min(len(stored) // PAGE_VECTORS, bench.sizes.questions)
        pages = stored[: count * PAGE_VECTORS].astype(np.float32).reshape(count, PAGE_VECTORS, -1)
        np.save(scratch / "pages.npy", pages)
        ours, _ = timed(lambda page: pool(page, POOL_FACTOR), list(pages))
        theirs = run_peer("run_colpali", bench.work, "pool", scratch / "pages.npy")
    return [race(f"pooling a {PAGE_VECTORS}-vector page", ours, "colpali-engine", theirs, 5)]


def disk(bench: Bench) -> list[Figure]:
    """Vectors are what a table of nothing else takes, and their part of the search cache."""
    figures = []
    with opened(unpooled(bench)) as library:
        (volume,) = library.volumes()
        bfloat16 = sum(2 * page.vectors.size for page in library.shelf.vectors(volume))
        for factor, target in DISK_TARGETS.items():
            with bench.scratch() as scratch:
                shelf = PooledShelf(library.shelf, factor, scratch / "cache")
                rows = [Row(**vars(page)) for page in shelf.vectors(volume)]
                VectorTable(scratch / "whole.lance").append(rows)
                scannable = VolumeCache(shelf).get(volume).scannable
                assert scannable
                cached = sum(array.nbytes for array in vars(scannable.vectors).values())
                everything = _size(scratch)
                bare = [
                    Row(*r[:2], r.members[:1], r.boxes[:1], r.offsets[:1], r.window) for r in rows
                ]
                VectorTable(scratch / "bare.lance").append(bare)
                vectors = _size(scratch / "bare.lance") + cached
                del scannable  # Windows deletes no file that is mapped.
            share, rest = vectors / bfloat16, (everything - vectors) / bfloat16
            ours = f"{share:.2f} (boxes and structure: {rest:.2f})"
            beside = f"unpooled bfloat16: 1 ({bfloat16 / volume.pages / 1000:.0f} kB a page)"
            what = f"disk for vectors, every copy, pooling factor {factor}"
            figures.append(Figure(what, ours, beside, f"≤ {target}", share <= target))
    return figures


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
