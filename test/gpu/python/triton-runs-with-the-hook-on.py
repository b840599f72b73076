# REQUIRES: torch-with-cuda
# RUN: rm -rf %t && timeout 300 %newest %s

"""Triton's kernels launch under the hook, and its cache in memory keeps the modes apart."""

import sys
from pathlib import Path

import regpool
import torch
import triton
from observe import requests_in, warns
from triton_kernels import roles, two_roles

sys.path.append(str(Path(__file__).parents[2] / "real" / "Inputs"))
from triton_matmul import matmul

SIZE = 1024
triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
a, b, c = (torch.randint(-2, 3, (SIZE, SIZE), device="cuda").half() for _ in range(3))

with regpool.triton.enable("error", werror=True) as hook, warns():
    for _ in range(2):
        matmul[SIZE // 128, SIZE // 256](a, b, c, SIZE, SIZE, SIZE, num_warps=4, num_stages=3)
(kernel,) = hook.kernels
assert kernel.sites and kernel.proven and not kernel.lost, kernel
assert torch.equal(c, (a.float() @ b.float().T).half())
print(kernel, flush=True)


def launch():
    out = torch.full((1,), -1, dtype=torch.int32, device="cuda")
    compiled = two_roles[(1,)](out, roles(), num_warps=8)
    assert out.item() >= 0
    return requests_in(compiled.asm["cubin"])


assert launch() == []
with regpool.triton.enable(), warns("dropped"):
    assert launch() == launch() == []
with regpool.triton.enable("fix"), warns("added-bounds"):
    assert launch() == launch() == [40, 232]
assert launch() == []
print("each mode launched its own binary")
