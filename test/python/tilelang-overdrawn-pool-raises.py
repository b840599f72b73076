# REQUIRES: oldest-dsls, newest-dsls
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %oldest %s
# RUN: %newest %s

"""TileLang's 24/240 at two CTAs an SM would hang, even where it has been cached unchecked."""

import regpool
import tilelang
from observe import raises, requests_in, warns
from tilelang_gemm import loaded_cubin, program


@tilelang.jit(target={"kind": "cuda", "arch": "sm_90a"})
def gemm():
    return program(ctas=2)


assert requests_in(loaded_cubin(gemm())) == [24, 240]
with regpool.tilelang.enable(), raises("gemm_kernel", "[pool-deadlock]"):
    gemm()
with regpool.tilelang.enable("fix", rebalance=True), warns("rebalanced") as given:
    assert requests_in(loaded_cubin(gemm())) == [24, 232]
assert given[0].filename == __file__
assert requests_in(loaded_cubin(gemm())) == [24, 240]
