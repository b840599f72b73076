"""Export the Hopper GEMM as repaired, and link it into the program ./gemm. Needs no GPU."""

import subprocess
from pathlib import Path

import cute_hopper
import nvidia_cutlass_dsl
import regpool

with regpool.cute.enable("fix") as hook:
    function = cute_hopper.build()
(kernel,) = hook.kernels
assert kernel.proven and not kernel.lost and not kernel.findings, kernel
assert "split" in [edit.code for edit in kernel.edits], kernel
function.export_to_c(".", "gemm", function_prefix="gemm")

runtime = next(
    Path(nvidia_cutlass_dsl.__path__[0]).glob("cu*/lib/libcuda_dialect_runtime_static.a")
)
sizes = [f"-DGEMM_{name}={getattr(cute_hopper, name)}" for name in "MNK"]
host = Path(__file__).with_name("cute_gemm.cu")
subprocess.run(["nvcc", "-I.", *sizes, host, "gemm.o", runtime, "-o", "gemm"], check=True)
