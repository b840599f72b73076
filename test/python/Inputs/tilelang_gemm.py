"""TileLang's warp-specialised GEMM, for a named target."""

import os
import struct
from pathlib import Path

import tilelang
import tilelang.language as T

# In the sanitized tests this holds ASan, under which the nvcc that TileLang starts would crash.
os.environ.pop("LD_PRELOAD", None)

SIZE, TILE, STEP = 1024, 128, 64
CUDA_MACHINE = 190


def program(ctas=1):
    @T.prim_func
    def gemm(
        a: T.Tensor((SIZE, SIZE), "float16"),
        b: T.Tensor((SIZE, SIZE), "float16"),
        c: T.Tensor((SIZE, SIZE), "float16"),
    ):
        with T.Kernel(SIZE // TILE, SIZE // TILE, threads=128) as (column, row):
            T.annotate_min_blocks_per_sm(ctas)
            left = T.alloc_shared((TILE, STEP), "float16")
            right = T.alloc_shared((STEP, TILE), "float16")
            total = T.alloc_fragment((TILE, TILE), "float32")
            T.clear(total)
            for k in T.Pipelined(SIZE // STEP, num_stages=2):
                T.copy(a[row * TILE, k * STEP], left)
                T.copy(b[k * STEP, column * TILE], right)
                T.gemm(left, right, total)
            T.copy(total, c[row * TILE, column * TILE])

    return gemm


def build(arch="sm_110a", ctas=1, **settings):
    return tilelang.compile(program(ctas), target={"kind": "cuda", "arch": arch}, **settings)


def loaded_cubin(kernel):
    """The cubin inside the library that TileLang has cached, and would load."""
    (path,) = Path(kernel._tilelang_cache_path).glob("*.so")
    library = path.read_bytes()
    start = 0
    while True:
        start = library.index(b"\x7fELF", start + 1)
        if struct.unpack_from("<H", library, start + 18) == (CUDA_MACHINE,):
            return library[start:]
