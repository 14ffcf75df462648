"""The counter-based generator behind every draw in a game.

Only the low 32 bits of each value matter, so the same lines serve int32 tensors and SIMD lanes.
"""

from typing import Any

MANTISSA_BITS = 23


def random_bits(counter: Any, low_key: Any, high_key: Any) -> Any:
    """23 random bits per counter: two rounds of Wellons's `lowbias32` hash, keyed before each."""
    x = counter
    for key in (low_key, high_key ^ (low_key * 0x2545F491)):
        x = x + key
        x = (x ^ ((x >> 16) & 0xFFFF)) * 0x7FEB352D
        x = (x ^ ((x >> 15) & 0x1FFFF)) * -0x7B935975
        x = x ^ ((x >> 16) & 0xFFFF)
    return x & ((1 << MANTISSA_BITS) - 1)
