"""Small CuTe DSL kernels, and the machine code that the DSL would load for them."""

import cutlass
from cutlass import cute
from cutlass._mlir import ir
from cutlass.base_dsl.jit_executor import JitCompiledFunction
from cutlass.cute.runtime import make_ptr


@cute.kernel
def two_roles(out: cute.Pointer, low: cutlass.Constexpr, high: cutlass.Constexpr):
    thread, _, _ = cute.arch.thread_idx()
    results = cute.make_tensor(out, cute.make_layout(384))
    if cute.arch.make_warp_uniform(cute.arch.warp_idx()) < 4:
        cute.arch.setmaxregister_decrease(low)
        results[thread] = 1.0
    else:
        cute.arch.setmaxregister_increase(high)
        results[thread] = 2.0


@cute.jit
def launch(
    out: cute.Pointer, ctas: cutlass.Constexpr, low: cutlass.Constexpr, high: cutlass.Constexpr
):
    two_roles(out, low, high).launch(grid=(1, 1, 1), block=(384, 1, 1), min_blocks_per_mp=ctas)


def pointer(element=cutlass.Float32):
    return make_ptr(element, 0, cutlass.AddressSpace.gmem, assumed_align=16)


def build(ctas=0, low=40, high=232, options=""):
    return cute.compile(launch, pointer(), ctas, low, high, options=f"--gpu-arch sm_100a {options}")


def build_through_caches():
    """A plain call, stopped where it would launch: cute.compile never uses the caches."""
    functions = []
    run = JitCompiledFunction.run_compiled_program
    JitCompiledFunction.run_compiled_program = lambda function, _: functions.append(function)
    try:
        launch(pointer(), 0, 40, 232)
    finally:
        JitCompiledFunction.run_compiled_program = run
    return functions[0]


def loaded_cubin(function):
    """The cubin in the array that the host code gives to the driver."""
    (image,) = [
        ir.StringAttr(op.attributes["value"]).value_bytes
        for op in function.ir_module.body.operations
        if "sym_name" in op.attributes and op.attributes["sym_name"].value == "kernels_binary"
    ]
    return image[image.index(b"\x7fELF") :]
