# REQUIRES: oldest-dsls, newest-dsls
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %oldest %s
# RUN: %newest %s

"""Triton's own warp-specialised matmuls are proven, in silence, and come out unchanged."""

import sys
from pathlib import Path

import regpool
from observe import warns

sys.path.append(str(Path(__file__).parents[1] / "real" / "Inputs"))
import triton_matmul


def build(name, capability):
    sys.argv[1:] = name, capability, "matmul"
    triton_matmul.main()
    return Path("matmul.ptx").read_text()


for choice in ("matmul", "90"), ("persistent", "100"):
    with regpool.triton.enable("fix", werror=True) as hook, warns():
        ptx = build(*choice)
    (kernel,) = hook.kernels
    assert kernel.sites and kernel.proven and not kernel.lost, kernel
assert build(*choice) == ptx
