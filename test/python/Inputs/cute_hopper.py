"""A Hopper GEMM in CuTe DSL that ptxas refuses: C[128, 256] = A[128, K] B[K, 256].

Two warpgroups at 24 registers load, and two at 224 each multiply with a 64x256 wgmma whose B is
MN-major. The requests stand in three short ifs, so the roles rejoin before their work. The only
waits are barriers that every warp reaches equally often.
"""

import cutlass
from cutlass import cute, utils
from cutlass.cute.nvgpu import OperandMajorMode, warpgroup
from cutlass.cute.runtime import make_ptr

M, N, K, STEP = 128, 256, 256, 64
THREADS = 512


@cute.jit
def meet():
    cute.arch.barrier(barrier_id=1, number_of_threads=THREADS)


@cute.jit
def load(source: cute.Tensor, tile: cute.Tensor, lane: cutlass.Int32):
    rows = cute.size(tile, mode=[0])
    for step in cutlass.range(K // STEP, unroll=1):
        for i in cutlass.range(lane, rows * STEP, 128, unroll=1):
            tile[i % rows, i // rows] = source[i % rows, step * STEP + i // rows]
        cute.arch.fence_view_async_shared()
        meet()
        meet()


@cute.kernel
def gemm(
    a: cute.Tensor,
    b: cute.Tensor,
    c: cute.Tensor,
    mma: cute.TiledMma,
    a_layout: cute.ComposedLayout,
    b_layout: cute.ComposedLayout,
):
    thread, _, _ = cute.arch.thread_idx()
    group = cute.arch.make_warp_uniform(thread // 128)
    memory = utils.SmemAllocator()
    a_tile = memory.allocate_tensor(cutlass.Float16, a_layout.outer, 1024, a_layout.inner)
    b_tile = memory.allocate_tensor(cutlass.Float16, b_layout.outer, 1024, b_layout.inner)

    if group == 0:
        cute.arch.setmaxregister_decrease(24)
    if group == 1:
        cute.arch.setmaxregister_decrease(24)
    if group >= 2:
        cute.arch.setmaxregister_increase(224)

    if group == 0:
        load(a, a_tile, thread)
    if group == 1:
        load(b, b_tile, thread - 128)
    if group >= 2:
        mine = mma.get_slice(thread - 256)
        left = mma.make_fragment_A(mine.partition_A(a_tile))
        right = mma.make_fragment_B(mine.partition_B(b_tile))
        results = mine.partition_C(c)
        total = cute.make_rmem_tensor(results.shape, cutlass.Float32)
        total.fill(0.0)
        mma.set(warpgroup.Field.ACCUMULATE, True)
        for _ in cutlass.range(K // STEP, unroll=1):
            meet()
            warpgroup.fence()
            for k in cutlass.range_constexpr(STEP // 16):
                cute.gemm(mma, total, left[None, None, k], right[None, None, k], total)
            warpgroup.commit_group()
            warpgroup.wait_group(0)
            meet()
        cute.autovec_copy(total, results)


@cute.jit
def launch(a: cute.Pointer, b: cute.Pointer, c: cute.Pointer):
    half, kinds = cutlass.Float16, warpgroup.SmemLayoutAtomKind
    instruction = warpgroup.MmaF16BF16Op(
        half,
        cutlass.Float32,
        (64, N, 16),
        warpgroup.OperandSource.SMEM,
        OperandMajorMode.K,
        OperandMajorMode.MN,
    )
    gemm(
        cute.make_tensor(a, cute.make_layout((M, K), stride=(K, 1))),
        cute.make_tensor(b, cute.make_layout((N, K), stride=(1, N))),
        cute.make_tensor(c, cute.make_layout((M, N), stride=(N, 1))),
        cute.make_tiled_mma(cute.make_mma_atom(instruction), (2, 1, 1)),
        cute.tile_to_shape(warpgroup.make_smem_layout_atom(kinds.K_SW128, half), (M, STEP), (0, 1)),
        cute.tile_to_shape(
            warpgroup.make_smem_layout_atom(kinds.MN_SW128, half), (N, STEP), (1, 0)
        ),
    ).launch(grid=(1, 1, 1), block=(THREADS, 1, 1))


def build(options=""):
    pointers = [
        make_ptr(element, 0, cutlass.AddressSpace.gmem, assumed_align=16)
        for element in (cutlass.Float16, cutlass.Float16, cutlass.Float32)
    ]
    return cute.compile(launch, *pointers, options=f"--gpu-arch sm_90a {options}")
