"""Elementary functions on SIMD lanes, to float32 accuracy. Each passes a NaN on."""

from typing import Any

from emcomm.populations.ops import hashing
from emcomm.populations.ops.simd import (
    bits_of,
    counting_from,
    everywhere,
    floats,
    fma,
    from_bits,
    helper,
    sqrt,
    to_floats,
    where,
)

_ROUNDER = (
    1.5 * 2**23 + 127
)  # adding it leaves the nearest integer, as an exponent, in the low bits
_SQRT_HALF_BITS = 0x3F3504F3
_UNIT = 2.0**-hashing.MANTISSA_BITS

# A minimax fit of 2**x from -0.5 to 0.5; Giles's (2010) fits of the inverse error function.
_EXP2 = (0.00132647273, 0.00967151305, 0.0555073375, 0.240222421, 0.693146978, 1.0)
_ATANH = (2 / 9, 2 / 7, 2 / 5, 2 / 3, 2.0)
_ERFINV_CENTRE = (
    *(2.81022636e-08, 3.43273939e-07, -3.5233877e-06, -4.39150654e-06, 2.1858087e-04),
    *(-1.25372503e-03, -4.17768164e-03, 0.246640727, 1.50140941),
)
_ERFINV_TAIL = (
    *(-2.00214257e-04, 1.00950558e-04, 1.34934322e-03, -3.67342844e-03, 5.73950773e-03),
    *(-7.6224613e-03, 9.43887047e-03, 1.00167406, 2.83297682),
)

_random_bits = helper(hashing.random_bits)


@helper
def _polynomial(coefficients: Any, x: Any) -> Any:
    value = floats(coefficients[0])
    for coefficient in coefficients[1:]:
        value = fma(value, x, coefficient)
    return value


@helper
def maximum(floor: Any, x: Any) -> Any:
    return where(x < floor, floor, x)


@helper
def where_equal(values: Any, number: int, then: Any, otherwise: Any) -> Any:
    """For lanes that hold whole numbers."""
    return where((values - number) * (values - number) < 0.25, then, otherwise)


@helper
def exp(x: Any) -> Any:
    """For x <= 87."""
    power = maximum(-126.0, x * 1.4426950408889634)
    shifted = power + _ROUNDER
    return _polynomial(_EXP2, power - (shifted - _ROUNDER)) * from_bits(bits_of(shifted) << 23)


@helper
def log(x: Any) -> Any:
    """For x > 0."""
    exponent = (bits_of(x) - _SQRT_HALF_BITS) >> 23
    mantissa = from_bits(bits_of(x) - (exponent << 23))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    value = fma(to_floats(exponent), 0.6931471805599453, ratio * _polynomial(_ATANH, ratio * ratio))
    return fma(x, 0.0, value)


@helper
def tanh(x: Any) -> Any:
    decay = exp(where(x < 0.0, x, 0.0 - x) * 2.0)
    size = (1.0 - decay) / (1.0 + decay)
    return where(x < 0.0, 0.0 - size, size)


@helper
def sigmoid(x: Any) -> Any:
    return 1.0 / (1.0 + exp(0.0 - maximum(-87.0, x)))


@helper
def uniform(key: int, stream: int, counter: int) -> Any:
    bits = _random_bits(counting_from(counter), key + stream, (key >> 32) ^ stream)
    return fma(to_floats(bits), _UNIT, _UNIT / 2)


@helper
def normal_quantile(probability: Any) -> Any:
    x = fma(probability, 2.0, -1.0)
    w = 0.0 - log((1.0 - x) * (1.0 + x))
    slope = _polynomial(_ERFINV_CENTRE, w - 2.5)
    if not everywhere(w < 5.0):
        slope = where(w < 5.0, slope, _polynomial(_ERFINV_TAIL, sqrt(w) - 3.0))
    return slope * x * 1.4142135623730951
