"""A SIMD vector type for Numba.

Numba's auto-vectoriser leaves short loops mostly scalar, and a batch of games is a short loop.
`Lanes` is one LLVM vector, which LLVM lowers to AVX-512, AVX2 or NEON as the host allows.
"""

import functools
import operator
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils, codegen, config, types
from numba.extending import intrinsic, models, overload, register_model

from emcomm.experiment.compiling import Function, compiled

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = codegen.get_host_cpu_features()
LANES = 16 if "+avx512f" in _FEATURES else 8


@functools.cache
def _fingerprint(folder: Path) -> str:
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in sources)):08x}"


def kernel(signature: str | None = None) -> Callable[[Function], Function]:
    """Compile a function once and keep it on disk."""

    def compile_function(function: Function) -> Function:
        # Numba notices edits to a kernel's own file only; the name covers its helpers' too.
        function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename).parent)}"
        return compiled(function, signature)

    return compile_function


def helper(function: Function) -> Function:
    """Compile a function that allocates nothing into each kernel that calls it."""
    return cast(Function, numba.njit(forceinline=True, _nrt=False, error_model="numpy")(function))


class Lanes(types.Type):
    def __init__(self, element: Any, llvm_element: Any) -> None:
        self.element = element
        self.llvm = ir.VectorType(llvm_element, LANES)
        super().__init__(name=f"Lanes({element})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


FLOATS = Lanes(types.float32, ir.FloatType())
_INT = ir.IntType(32)
INTS = Lanes(types.int32, _INT)
MASK = Lanes(types.boolean, ir.IntType(1))
_LANE_NUMBERS = ir.Constant(INTS.llvm, list(range(LANES)))
_ALIGNMENT = _INT(4)


def splat(builder: Any, scalar: Any) -> Any:
    vector = ir.Constant(ir.VectorType(scalar.type, LANES), ir.Undefined)
    first = builder.insert_element(vector, scalar, _INT(0))
    return builder.shuffle_vector(first, vector, ir.Constant(INTS.llvm, None))


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def elementary(name: str) -> Callable[..., Any]:
    return lambda builder, *values: _call(builder, f"llvm.{name}.v{LANES}f32", FLOATS.llvm, *values)


def _lanewise(emit: Callable[..., Any], result: Lanes, *operands: tuple[Any, Lanes]) -> Any:
    """Type and emit an operation on vectors. A scalar operand fills every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = [
            value
            if isinstance(given, Lanes)
            else splat(builder, context.cast(builder, value, given, wanted.element))
            for value, (given, wanted) in zip(values, operands, strict=True)
        ]
        return emit(builder, *vectors)

    return result(*(given for given, _ in operands)), generate


def _unary(emit: Callable[..., Any], operand: Lanes, result: Lanes) -> Any:
    return intrinsic(lambda _, x: _lanewise(emit, result, (x, operand)))


def _define(symbol: Any, lanes: Lanes, emit: Callable[..., Any], result: Lanes) -> None:
    apply = intrinsic(lambda _, x, y: _lanewise(emit, result, (x, lanes), (y, lanes)))
    overload(symbol, jit_options={"forceinline": True})(
        lambda x, y: (lambda x, y: apply(x, y)) if lanes in (x, y) else None
    )


_Builder = ir.IRBuilder
for _symbol, _lanes, _emit in [
    (operator.add, FLOATS, _Builder.fadd),
    (operator.sub, FLOATS, _Builder.fsub),
    (operator.mul, FLOATS, _Builder.fmul),
    (operator.truediv, FLOATS, _Builder.fdiv),
    (operator.add, INTS, _Builder.add),
    (operator.sub, INTS, _Builder.sub),
    (operator.mul, INTS, _Builder.mul),
    (operator.and_, INTS, _Builder.and_),
    (operator.xor, INTS, _Builder.xor),
    (operator.lshift, INTS, _Builder.shl),
    (operator.rshift, INTS, _Builder.ashr),
]:
    _define(_symbol, _lanes, _emit, _lanes)
_define(operator.lt, FLOATS, lambda builder, x, y: builder.fcmp_ordered("<", x, y), MASK)

floats = _unary(lambda _, x: x, FLOATS, FLOATS)
sqrt = _unary(elementary("sqrt"), FLOATS, FLOATS)
to_floats = _unary(lambda builder, x: builder.sitofp(x, FLOATS.llvm), INTS, FLOATS)
bits_of = _unary(lambda builder, x: builder.bitcast(x, INTS.llvm), FLOATS, INTS)
from_bits = _unary(lambda builder, x: builder.bitcast(x, FLOATS.llvm), INTS, FLOATS)
counting_from = _unary(lambda builder, x: builder.add(x, _LANE_NUMBERS), INTS, INTS)
fma: Any = intrinsic(
    lambda _, x, y, z: _lanewise(
        elementary("fmuladd"), FLOATS, (x, FLOATS), (y, FLOATS), (z, FLOATS)
    )
)
where: Any = intrinsic(
    lambda _, mask, x, y: _lanewise(_Builder.select, FLOATS, (mask, MASK), (x, FLOATS), (y, FLOATS))
)


def _everywhere(_: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, f"llvm.vector.reduce.and.v{LANES}i1", ir.IntType(1), *values)

    return types.boolean(MASK), generate


everywhere: Any = intrinsic(_everywhere)


class Matrix:
    """Emits reads and writes of a 2-D float32 array. Vectors need adjacent columns."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder, self.kind = context, builder, kind
        self.array = context.make_array(kind)(context, builder, value)
        self.rows, self.columns = cgutils.unpack_tuple(builder, self.array.shape)

    def element(self, row: Any, column: Any) -> Any:
        index = [row, column]
        return cgutils.get_item_pointer(self.context, self.builder, self.kind, self.array, index)

    def clamped(self, row: Any, offset: int) -> Any:
        """`row + offset`, or the last row: a tile that overhangs it repeats it."""
        builder = self.builder
        wanted, last = builder.add(row, row.type(offset)), builder.sub(self.rows, row.type(1))
        return builder.select(builder.icmp_signed("<", wanted, last), wanted, last)

    def vector(self, row: Any, column: Any) -> Any:
        start = self.builder.gep(self.element(row, column.type(0)), [column])
        return self.builder.bitcast(start, FLOATS.llvm.as_pointer())

    def _by_room(self, column: Any, whole: Callable[[], Any], part: Callable[[Any], Any]) -> None:
        builder = self.builder
        room = builder.sub(self.columns, column)
        fits = builder.icmp_signed(">=", room, room.type(LANES))
        with builder.if_else(fits) as (inside, overhanging):
            with inside:
                whole()
            with overhanging:
                limit = splat(builder, builder.trunc(room, _INT))
                part(builder.icmp_signed("<", _LANE_NUMBERS, limit))

    def load(self, row: Any, column: Any) -> Any:
        builder, source = self.builder, self.vector(row, column)
        result, zeros = cgutils.alloca_once(builder, FLOATS.llvm), FLOATS.llvm(None)
        name = f"llvm.masked.load.v{LANES}f32.p0"
        self._by_room(
            column,
            lambda: builder.store(builder.load(source, align=4), result),
            lambda mask: builder.store(
                _call(builder, name, FLOATS.llvm, source, _ALIGNMENT, mask, zeros), result
            ),
        )
        return builder.load(result)

    def store(self, row: Any, column: Any, value: Any) -> None:
        builder, target = self.builder, self.vector(row, column)
        name = f"llvm.masked.store.v{LANES}f32.p0"
        self._by_room(
            column,
            lambda: builder.store(value, target, align=4),
            lambda mask: _call(builder, name, ir.VoidType(), value, target, _ALIGNMENT, mask),
        )


def _load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`, with zeros past the row's end."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return Matrix(context, builder, matrix, values[0]).load(*values[1:])

    return FLOATS(matrix, types.intp, types.intp), generate


def _store(_: Any, matrix: Any, row: Any, column: Any, value: Any) -> Any:
    """`matrix[row, column : column + LANES] = value`, stopping at the row's end."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        Matrix(context, builder, matrix, values[0]).store(*values[1:])

    return types.void(matrix, types.intp, types.intp, FLOATS), generate


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
