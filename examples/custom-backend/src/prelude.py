"""What kernels call where Python's arithmetic differs from weft's."""
import ctypes, math, struct
from math import inf, nan

CODES = dict(bool="?", int8="b", int16="h", int32="i", int64="q", uint8="B", uint16="H", uint32="I", uint64="Q",
             float32="f", float64="d")

def wrapping(least, count): return lambda x: (x - least) % count + least
int8, int16, int32, int64 = (wrapping(-(2 ** bits) // 2, 2 ** bits) for bits in (8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (wrapping(0, 2 ** bits) for bits in (8, 16, 32, 64))
float64 = float

def float32(x):
    if type(x) is int and abs(x) > 2 ** 53:  # Keep a trace of the bits that a double drops, so as to round only once.
        x = (x >> 11 | (x % 2048 > 0)) << 11
    return ctypes.c_float(x).value

def div(a, b): return a / b if b else a * math.copysign(inf, b)
def idiv(a, b): return a if b == 0 else a // b if (a < 0) == (b < 0) else -(-a // b)
def root(x): return math.sqrt(x) if x >= 0 else nan
def saturate(x, least, most): return int(max(least, min(x, most))) if x == x else 0
def bitcast(x, source, to): return struct.unpack(CODES[to], struct.pack(CODES[source], x if x == x else nan))[0]
