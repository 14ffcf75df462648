"""The innermost loops of matrix products and transposes, which keep a tile in registers."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from emcomm.populations.ops.simd import FLOATS, INTS, LANES, Matrix, elementary, splat

RUN = 4
"""Games that `dot_strip` takes at once: 128 bits, which one load can repeat across a vector."""
_RUN = ir.VectorType(ir.FloatType(), RUN)


def _load_run(builder: Any, matrix: Matrix, row: Any, column: Any) -> Any:
    return builder.load(builder.bitcast(matrix.vector(row, column), _RUN.as_pointer()), align=4)


def _strip(
    rows: int,
    vectors: int,
    run: int,
    factor: Callable[..., Any],
    fold: Callable[[Any, list[Any]], list[Any]],
) -> Any:
    """A function `(left, right, out, column)`. Each row of `right` meets `run` columns of `left`,
    and `fold` turns a row's `vectors` sums into the entries of `out` from `column` on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        left, right, out = (
            Matrix(context, builder, signature.args[i], values[i]) for i in range(3)
        )
        first, index = values[3], values[3].type
        start = builder.mul(first, index(run))
        columns = [builder.add(start, index(v * LANES)) for v in range(vectors)]
        steps = builder.udiv(builder.add(left.columns, index(run - 1)), index(run))
        with cgutils.for_range_slice(builder, index(0), out.rows, index(rows)) as (top, _):
            tile = [out.clamped(top, r) for r in range(rows)]
            zeros = FLOATS.llvm(None)
            sums = [[cgutils.alloca_once_value(builder, zeros) for _ in columns] for _ in tile]
            with cgutils.for_range(builder, steps) as inner:
                strip = [builder.load(right.vector(inner.index, c), align=4) for c in columns]
                for row, totals in zip(tile, sums, strict=True):
                    spread = factor(builder, left, row, builder.mul(inner.index, index(run)))
                    for vector, total in zip(strip, totals, strict=True):
                        added = elementary("fmuladd")(builder, spread, vector, builder.load(total))
                        builder.store(added, total)
            for row, totals in zip(tile, sums, strict=True):
                for v, entries in enumerate(fold(builder, list(map(builder.load, totals)))):
                    out.store(row, builder.add(first, index(v * LANES)), entries)

    return intrinsic(
        lambda _, left, right, out, column: (types.void(left, right, out, types.intp), generate)
    )


def product_strip(rows: int, vectors: int) -> Any:
    """Fills `vectors` vectors of each row of `out = left @ right`, `rows` rows at a time.

    The rows of `right` must be padded to whole vectors.
    """

    def factor(builder: Any, left: Matrix, row: Any, column: Any) -> Any:
        return splat(builder, builder.load(left.element(row, column)))

    return _strip(rows, vectors, 1, factor, lambda _, sums: sums)


def dot_strip(rows: int, vectors: int) -> Any:
    """The same for `out = left @ other.T`, where `right` holds `other` as `copy_run` lays it out.

    A vector covers few columns, so a narrow `out` wastes few lanes. The strip may spoil entries
    to its right. The rows of `left` must be padded to whole runs with finite numbers.
    """

    def factor(builder: Any, left: Matrix, row: Any, column: Any) -> Any:
        run = _load_run(builder, left, row, column)
        return builder.shuffle_vector(run, run, INTS.llvm([lane % RUN for lane in range(LANES)]))

    def fold(builder: Any, sums: list[Any]) -> list[Any]:
        halves = [INTS.llvm(list(range(parity, 2 * LANES, 2))) for parity in (0, 1)]
        for _ in range(RUN.bit_length() - 1):  # add neighbouring lanes
            pairs = zip(sums[::2], [*sums[1::2], sums[-1]], strict=False)
            sums = [
                builder.fadd(*(builder.shuffle_vector(*pair, half) for half in halves))
                for pair in pairs
            ]
        return sums

    return _strip(rows, vectors, RUN, factor, fold)


def _copy_run(_: Any, source: Any, target: Any, row: Any, run: Any) -> Any:
    """`target[run, row * RUN :][:RUN] = source[row, run * RUN :][:RUN]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        origin, goal = (Matrix(context, builder, signature.args[i], values[i]) for i in range(2))
        line, number = values[2:]
        entries = _load_run(builder, origin, line, builder.mul(number, number.type(RUN)))
        place = goal.vector(number, builder.mul(line, line.type(RUN)))
        builder.store(entries, builder.bitcast(place, _RUN.as_pointer()), align=4)

    return types.void(source, target, types.intp, types.intp), generate


copy_run: Any = intrinsic(_copy_run)


def _flip_block(_: Any, source: Any, target: Any, row: Any, column: Any) -> Any:
    """Transpose the square of LANES rows at `source[row, column]` into `target[column, row]`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        origin, goal = (Matrix(context, builder, signature.args[i], values[i]) for i in range(2))
        top, left = values[2:]
        lines = [origin.load(origin.clamped(top, r), left) for r in range(LANES)]
        half = LANES // 2
        zipped = [lane + side for lane in range(LANES) for side in (0, LANES)]
        for _ in range(half.bit_length()):  # perfect shuffles, which rotate each index's bits
            lines = [
                builder.shuffle_vector(lines[r], lines[r + half], INTS.llvm(part))
                for r in range(half)
                for part in (zipped[:LANES], zipped[LANES:])
            ]
        for r in reversed(range(LANES)):  # so that the last row's own values are written last
            goal.store(goal.clamped(left, r), top, lines[r])

    return types.void(source, target, types.intp, types.intp), generate


flip_block: Any = intrinsic(_flip_block)
