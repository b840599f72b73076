"""Compile a persistent sm_100 matmul whose budgets change by phase, with no GPU.

usage: gluon_matmul.py STEM    writes STEM.ll and STEM.ptx

Triton's automatic pass gives sm_100 workers 24 registers throughout. Here the epilogue is a worker,
which holds few registers while it is idle and many while it works.
"""

# Gluon has no enumerate().
# ruff: noqa: SIM113

import sys
from pathlib import Path

import triton
from triton.backends.compiler import GPUTarget
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource
from triton.experimental.gluon.language.nvidia import blackwell
from triton.experimental.gluon.language.nvidia.blackwell import mbarrier, tma

TILE = gl.constexpr(128)
STEP = gl.constexpr(64)
STAGES = gl.constexpr(3)
COLUMNS = gl.constexpr(32)


@gluon.jit
def make_barriers(count: gl.constexpr):
    barriers = gl.allocate_shared_memory(gl.int64, [count, 1], mbarrier.MBarrierLayout())
    for i in gl.static_range(count):
        mbarrier.init(barriers.index(i), count=1)
    return barriers


@gluon.jit
def load(a, b, left, right, full, empty, tiles, steps):
    turn = 0
    for tile in range(gl.program_id(0), tiles, gl.num_programs(0)):
        for step in range(steps):
            stage = turn % STAGES
            arrived = full.index(stage)
            mbarrier.wait(empty.index(stage), (turn // STAGES + 1) % 2)
            mbarrier.expect(arrived, a.block_type.nbytes + b.block_type.nbytes)
            row, column = tile // COLUMNS * TILE, tile % COLUMNS * TILE
            tma.async_copy_global_to_shared(a, [row, step * STEP], arrived, left.index(stage))
            tma.async_copy_global_to_shared(b, [column, step * STEP], arrived, right.index(stage))
            turn += 1


@gluon.jit
def multiply(left, right, full, empty, total, ready, drained, tiles, steps):
    turn = 0
    done = 0
    for _ in range(gl.program_id(0), tiles, gl.num_programs(0)):
        mbarrier.wait(drained, (done + 1) % 2)
        for step in range(steps):
            stage = turn % STAGES
            mbarrier.wait(full.index(stage), turn // STAGES % 2)
            transposed = right.index(stage).permute((1, 0))
            blackwell.tcgen05_mma(left.index(stage), transposed, total, use_acc=step > 0)
            blackwell.tcgen05_commit(empty.index(stage))
            turn += 1
        blackwell.tcgen05_commit(ready)
        done += 1


@gluon.jit
def store(c, total, ready, drained, tiles):
    layout: gl.constexpr = blackwell.get_tmem_reg_layout(
        gl.float32, (TILE, TILE), total.type.layout, gl.num_warps()
    )
    staging = gl.allocate_shared_memory(gl.float16, [TILE, TILE], c.layout)
    done = 0
    for tile in range(gl.program_id(0), tiles, gl.num_programs(0)):
        mbarrier.wait(ready, done % 2)
        staging.store(total.load(layout).to(gl.float16))
        mbarrier.arrive(drained)
        blackwell.fence_async_shared()
        tma.async_copy_shared_to_global(c, [tile // COLUMNS * TILE, tile % COLUMNS * TILE], staging)
        tma.store_wait(0)
        done += 1


@gluon.jit
def matmul(a, b, c, tiles, steps):
    left = gl.allocate_shared_memory(gl.float16, [STAGES, TILE, STEP], a.layout)
    right = gl.allocate_shared_memory(gl.float16, [STAGES, TILE, STEP], b.layout)
    total = blackwell.allocate_tensor_memory(
        gl.float32, [TILE, TILE], blackwell.TensorMemoryLayout([TILE, TILE], col_stride=1)
    )
    full, empty = make_barriers(STAGES), make_barriers(STAGES)
    handover = make_barriers(2)
    ready, drained = handover.index(0), handover.index(1)
    gl.warp_specialize(
        [
            (load, (a, b, left, right, full, empty, tiles, steps)),
            (store, (c, total, ready, drained, tiles)),
            (multiply, (left, right, full, empty, total, ready, drained, tiles, steps)),
        ],
        worker_num_warps=[4, 1],
        worker_num_regs=[232, 24],
    )


def descriptor(rows, columns):
    block = [rows.value, columns.value]
    return f"tensordesc<fp16{block},{gl.NVMMASharedLayout.get_default_for(block, gl.float16)!r}>"


def main():
    (stem,) = sys.argv[1:]
    signature = {
        "a": descriptor(TILE, STEP),
        "b": descriptor(TILE, STEP),
        "c": descriptor(TILE, TILE),
        "tiles": "i32",
        "steps": "i32",
    }
    compiled = triton.compile(
        GluonASTSource(matmul, signature),
        target=GPUTarget("cuda", 100, 32),
        options={"num_warps": 4, "maxnreg": 160},
    )
    Path(stem + ".ll").write_text(compiled.asm["llir"])
    Path(stem + ".ptx").write_text(compiled.asm["ptx"])


if __name__ == "__main__":
    main()
