"""Matrix products in bfloat16, on an x86 CPU that has instructions for them: twice the speed of fp32.

Paddle's eager mode refuses bfloat16 on a CPU, but Paddle ships oneDNN. Its `dnnl_gemm_bf16bf16f32` is exported and
not documented, so it is called here alone, and a test fails if it changes.
"""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import paddle


@cache
def gemm() -> Callable[..., int] | None:
    """oneDNN's row-major product, or None where this machine would gain nothing by it."""
    library = Path(paddle.__file__).with_name("libs") / "libdnnl.so.3"
    if sys.platform != "linux" or not library.is_file() or "avx512_bf16" not in Path("/proc/cpuinfo").read_text():
        return None
    function = ctypes.CDLL(str(library)).dnnl_gemm_bf16bf16f32
    flag, size, number, matrix = ctypes.c_char, ctypes.c_int64, ctypes.c_float, (ctypes.c_void_p, ctypes.c_int64)
    function.argtypes = [flag, flag, size, size, size, number, *matrix, *matrix, number, *matrix]
    return function


def rounded(array: np.ndarray) -> np.ndarray:
    """The bits of the nearest bfloat16 values, as uint16: the upper half of each float."""
    return np.ascontiguousarray((array.view(np.uint32) + np.uint32(0x8000)).view(np.uint16)[:, 1::2])


def matmul(x: np.ndarray, y: np.ndarray, transpose_x: bool = False, transpose_y: bool = False) -> paddle.Tensor:
    """The fp32 product of two `rounded` matrices."""
    (rows, inner), columns = x.shape[:: -1 if transpose_x else 1], y.shape[0 if transpose_y else 1]
    product, function = paddle.empty([rows, columns], "float32"), gemm()
    flags = (b"T" if transposed else b"N" for transposed in (transpose_x, transpose_y))
    factors = (x.ctypes.data, x.shape[1], y.ctypes.data, y.shape[1])
    if function is None or function(*flags, rows, columns, inner, 1, *factors, 0, product.data_ptr(), columns):
        raise RuntimeError("oneDNN could not multiply in bfloat16. Train with --use_amp false.")
    return product
