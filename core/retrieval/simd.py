"""The scan's inner loop as vector instructions, which Numba does not find by itself.

Each lane of a register holds one query token. Four bytes of a page's vector are copied into every
lane and multiplied with that token's four, so there is never a sum across lanes, and the maximum
over a page is taken lane by lane.

Numba's cache watches only the file of a compiled function: after a change here, touch `maxsim.py`.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

_FEATURES = set(
    (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
)
# Query tokens in one register.
LANES = 16 if "+avx512bw" in _FEATURES else 8 if "+avx2" in _FEATURES else 4
# Vectors in flight at once: a multiply-add takes four cycles, and two can start in each.
ROWS = 8
# Memory is asked for this many words before it is needed.
AHEAD = 1024

_I8, _I16, _I32, _F32 = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.FloatType()
_INTS, _FLOATS = ir.VectorType(_I32, LANES), ir.VectorType(_F32, LANES)
_SHORTS, _BYTES = ir.VectorType(_I16, 2 * LANES), ir.VectorType(_I8, 4 * LANES)

Step = Callable[..., ir.Value]
"""From the builder, the sums, a vector's word in every lane and the tokens' words: new sums."""


def _multiply(builder: ir.IRBuilder, total: ir.Value, word: ir.Value, query: ir.Value) -> ir.Value:
    """Add the products of four unsigned bytes and four signed ones, which are within ±64."""
    if "+avx512vnni" in _FEATURES or (LANES == 8 and "+avxvnni" in _FEATURES):
        name = f"x86.avx512.vpdpbusd.{32 * LANES}"
        return _call(builder, name, _INTS, total, word, query)
    unsigned, signed = builder.bitcast(word, _BYTES), builder.bitcast(query, _BYTES)
    if LANES > 4:
        names = {
            16: ("x86.avx512.pmaddubs.w.512", "x86.avx512.pmaddw.d.512"),
            8: ("x86.avx2.pmadd.ub.sw", "x86.avx2.pmadd.wd"),
        }[LANES]
        pairs = _call(builder, names[0], _SHORTS, unsigned, signed)
        return builder.add(total, _call(builder, names[1], _INTS, pairs, _SHORTS([1] * 2 * LANES)))
    wide = ir.VectorType(_I16, 4 * LANES)
    products = builder.mul(builder.zext(unsigned, wide), builder.sext(signed, wide))
    pairs = builder.sext(_add_neighbours(builder, products), ir.VectorType(_I32, 2 * LANES))
    return builder.add(total, _add_neighbours(builder, pairs))


def _count(
    builder: ir.IRBuilder, total: ir.Value, word: ir.Value, bits: ir.Value, mask: ir.Value
) -> ir.Value:
    """Add the number of bits that differ from `bits`, among those set in `mask`."""
    differing = builder.and_(builder.xor(word, bits), mask)
    return builder.add(total, _call(builder, f"ctpop.v{LANES}i32", _INTS, differing))


def _tile(step: Step) -> Any:
    """`raise_best(best, query, starts, width, words, scales, rows)`, for compiled code.

    It raises `best` to one tile of tokens' matches with the first `ROWS` of `rows` vectors.
    `width` and `rows` are counts, and the others addresses:

        best: (LANES,) float32.
        query: (width, planes, LANES) words.
        starts: (LANES,) what each sum starts from.
        words: (rows, width) the vectors, four bytes to a word.
        scales: (rows,) float32, by which products are multiplied.
    """
    scaled, planes = (True, 1) if step is _multiply else (False, 2)

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        best, query, starts, width, words, scales, count = values
        number = count.type

        def at(address: ir.Value, kind: ir.Type, index: ir.Value) -> ir.Value:
            return builder.gep(builder.inttoptr(address, kind.as_pointer()), [index])

        def load(address: ir.Value, kind: ir.Type, index: ir.Value) -> ir.Value:
            return builder.load(at(address, kind, index), align=4)

        # Past the last vector it is read again, which changes no maximum.
        rows = [_most(builder, "<", number(i), builder.sub(count, number(1))) for i in range(ROWS)]
        totals = [cgutils.alloca_once_value(builder, load(starts, _INTS, number(0))) for _ in rows]
        with cgutils.for_range(builder, width) as loop:
            first = builder.mul(loop.index, number(planes))
            tokens = [load(query, _INTS, builder.add(first, number(i))) for i in range(planes)]
            # The CPU does not foresee reads that go along several rows at once.
            ahead = builder.add(builder.mul(loop.index, number(ROWS)), number(AHEAD))
            _call(
                builder, "prefetch.p0", ir.VoidType(), at(words, _I32, ahead), *map(_I32, (0, 3, 1))
            )
            for row, total in zip(rows, totals, strict=True):
                word = load(words, _I32, builder.add(builder.mul(row, width), loop.index))
                word = _everywhere(builder, word)
                builder.store(step(builder, builder.load(total), word, *tokens), total)
        matches = [builder.load(total) for total in totals]
        for i, row in enumerate(rows if scaled else []):
            scale = _everywhere(builder, load(scales, _F32, row))
            matches[i] = builder.fmul(builder.sitofp(matches[i], _FLOATS), scale)
        while len(matches) > 1:
            matches = [*matches[2:], _most(builder, ">", *matches[:2])]
        found = matches[0] if scaled else builder.sitofp(matches[0], _FLOATS)
        found = _most(builder, ">", found, load(best, _FLOATS, number(0)))
        builder.store(found, at(best, _FLOATS, number(0)), align=4)

    @intrinsic
    def raise_best(_, best, query, starts, width, words, scales, rows):  # type: ignore[no-untyped-def]
        return types.void(*[types.intp] * 7), generate

    return raise_best


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments)


def _most(builder: ir.IRBuilder, order: str, first: ir.Value, second: ir.Value) -> ir.Value:
    compare = builder.fcmp_ordered if first.type == _FLOATS else builder.icmp_signed
    return builder.select(compare(order, first, second), first, second)


def _everywhere(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    vector = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _I32(0))
    return builder.shuffle_vector(vector, vector, _INTS(None))


def _add_neighbours(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    count = vector.type.count
    halves = (ir.VectorType(_I32, count // 2)(list(range(i, count, 2))) for i in (0, 1))
    return builder.add(*(builder.shuffle_vector(vector, vector, half) for half in halves))


raise_by_products = _tile(_multiply)
raise_by_signs = _tile(_count)
