"""GloVe's inner loops, which fetch rows of a large table at random."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from emcomm.experiment.compiling import Function, compiled

RUN = 64
"""GloVe's cells that are visited together. They share a word, whose vector stays in the cache."""
LIGHT = np.float32(0.5)
"""Most cells weigh far less. They are visited less often, and at this weight."""
_AHEAD = 6


def _kernel(function: Function) -> Function:
    return compiled(function, fastmath=True)


def _prefetch(_: Any, table: Any, row: Any) -> Any:
    """Start to load a row of a contiguous float32 matrix into the cache."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array, word = context.make_array(table)(context, builder, values[0]), ir.IntType(32)
        _, width = cgutils.unpack_tuple(builder, array.shape)
        start = builder.gep(array.data, [builder.mul(values[1], width)])
        kind = ir.FunctionType(ir.VoidType(), [start.type, word, word, word])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, width.type(0), width, width.type(16)) as (column, _):
            builder.call(prefetch, [builder.gep(start, [column]), word(0), word(3), word(1)])

    return numba.void(table, numba.intp), generate


prefetch: Any = intrinsic(_prefetch)


@_kernel
def sample_cells(weights: Any, start: int, phase: Any, chosen: Any) -> int:
    """Choose each cell of a run with the chance `weight / LIGHT`, or 1. Returns how many."""
    count, credit = 0, phase * LIGHT
    for cell in range(start, min(start + RUN, len(weights))):
        credit += min(weights[cell], LIGHT)
        chosen[count], is_due = cell, credit >= LIGHT
        count, credit = count + is_due, credit - LIGHT * np.float32(is_due)
    return count


@_kernel
def descend(cells: Any, vectors: Any, state: Any, rate: Any, starts: Any, phases: Any) -> None:
    """AdaGrad on GloVe's loss, weight * (word . context + both biases - log count) ** 2 / 2.

    `vectors` has the words, then the contexts. Each one's `state` is its bias, and the running sums
    of the bias's squared gradient and of the vector's mean squared gradient.
    """
    row_starts, columns, weights, logs = cells
    words, size, chosen = len(vectors) // 2, np.float32(vectors.shape[1]), np.empty(RUN, np.intp)
    for run, start in enumerate(starts):
        count = sample_cells(weights, start, phases[run], chosen)
        for cell in chosen[: min(count, _AHEAD)]:
            prefetch(vectors, words + columns[cell])
        i = np.searchsorted(row_starts, start, side="right") - 1
        for place, cell in enumerate(chosen[:count]):
            prefetch(vectors, words + columns[chosen[min(place + _AHEAD, count - 1)]])
            while cell >= row_starts[i + 1]:
                i += 1
            j = words + columns[cell]
            product = square_i = square_j = np.float32(0)
            for k in range(vectors.shape[1]):
                product += vectors[i, k] * vectors[j, k]
                square_i += vectors[i, k] * vectors[i, k]
                square_j += vectors[j, k] * vectors[j, k]
            error = (product + state[i, 0] + state[j, 0] - logs[cell]) * max(weights[cell], LIGHT)
            for row, square in ((i, square_j), (j, square_i)):
                state[row, 1] += error * error
                state[row, 2] += error * error * square / size
                state[row, 0] -= rate * error / np.sqrt(state[row, 1])
            step_i = rate * error / np.sqrt(state[i, 2])
            step_j = rate * error / np.sqrt(state[j, 2])
            for k in range(vectors.shape[1]):
                word, context = vectors[i, k], vectors[j, k]
                vectors[i, k], vectors[j, k] = word - step_i * context, context - step_j * word
