"""Compile a warp-specialised Triton matmul for a named target, with no GPU.

usage: triton_matmul.py matmul|persistent 90|100 STEM    writes STEM.ll and STEM.ptx
"""

import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

TILE_M = tl.constexpr(128)
TILE_N = tl.constexpr(256)
TILE_K = tl.constexpr(64)


# Triton's sm_90 pass halves each descriptor's block between two consumers, which it can do only
# to descriptors that the kernel makes itself.
@triton.jit
def describe(a, b, c, m, n, k):
    return (
        tl.make_tensor_descriptor(a, [m, k], [k, 1], [TILE_M, TILE_K]),
        tl.make_tensor_descriptor(b, [n, k], [k, 1], [TILE_N, TILE_K]),
        tl.make_tensor_descriptor(c, [m, n], [n, 1], [TILE_M, TILE_N]),
    )


@triton.jit
def multiply_tile(a, b, c, row, column, k, specialize: tl.constexpr):
    total = tl.zeros((TILE_M, TILE_N), dtype=tl.float32)
    for step in tl.range(tl.cdiv(k, TILE_K), warp_specialize=specialize):
        left = a.load([row, step * TILE_K])
        right = b.load([column, step * TILE_K])
        total = tl.dot(left, right.T, total)
    c.store([row, column], total.to(tl.float16))


@triton.jit
def matmul(a, b, c, m, n, k):
    a, b, c = describe(a, b, c, m, n, k)
    multiply_tile(a, b, c, tl.program_id(0) * TILE_M, tl.program_id(1) * TILE_N, k, True)


@triton.jit
def persistent(a, b, c, m, n, k, flatten: tl.constexpr):
    a, b, c = describe(a, b, c, m, n, k)
    columns = tl.cdiv(n, TILE_N)
    tiles = tl.cdiv(m, TILE_M) * columns
    for tile in tl.range(
        tl.program_id(0), tiles, tl.num_programs(0), flatten=flatten, warp_specialize=True
    ):
        multiply_tile(a, b, c, tile // columns * TILE_M, tile % columns * TILE_N, k, False)


def main():
    name, capability, stem = sys.argv[1:]
    kernel = {"matmul": matmul, "persistent": persistent}[name]
    # The sm_100 pass needs the two loops fused into one, and the sm_90 pass needs them nested.
    constants = {"flatten": capability != "90"} if kernel is persistent else {}
    signature = {
        **dict.fromkeys("abc", "*fp16"),
        **dict.fromkeys("mnk", "i32"),
        **dict.fromkeys(constants, "constexpr"),
    }
    # With four default warps an sm_100 kernel enters with every register that it can use. Eight
    # bring the entry count down, so that the warps must trade registers between phases.
    warps = 8 if kernel is persistent and capability != "90" else 4
    compiled = triton.compile(
        ASTSource(kernel, signature, constants),
        target=GPUTarget("cuda", int(capability), 32),
        options={"num_warps": warps, "num_stages": 3},
    )
    if "setmaxnreg" not in compiled.asm["ptx"]:
        sys.exit(f"Triton did not specialise {name} for sm_{capability}")
    Path(stem + ".ll").write_text(compiled.asm["llir"])
    Path(stem + ".ptx").write_text(compiled.asm["ptx"])


if __name__ == "__main__":
    main()
