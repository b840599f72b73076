"""A user's script, which knows nothing of regpool."""

import contextlib
import sys

print(__name__, sys.argv[1:], flush=True)
if "cute" in sys.argv:
    import cute_kernels

    cute_kernels.build(ctas=1)
    cute_kernels.build()
if "triton" in sys.argv:
    import triton_kernels

    with contextlib.suppress(*[Exception] * ("swallow" in sys.argv)):
        triton_kernels.build()
if "tilelang" in sys.argv:
    import tilelang_gemm

    tilelang_gemm.build("sm_90a", ctas=2)
if "exit" in sys.argv:
    sys.exit(7)
