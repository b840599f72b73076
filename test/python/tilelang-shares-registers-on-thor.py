# REQUIRES: oldest-dsls, newest-dsls
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %oldest %s cold
# RUN: %oldest %s warm
# RUN: %newest %s cold
# RUN: %newest %s warm

"""TileLang's GEMM gets its requests on sm_110a, also from the cache, and also past the old gate."""

import sys

import regpool
import tilelang
from observe import raises, requests_in, warns
from tilelang.contrib import nvcc
from tilelang_gemm import build, loaded_cubin

is_gated = tilelang.__version__.startswith("0.1.13")
compilations = []
compile_cuda = nvcc.compile_cuda


def count(*arguments, **keywords):
    compilations.append(arguments)
    return compile_cuda(*arguments, **keywords)


nvcc.compile_cuda = count
with regpool.tilelang.enable("fix") as hook, warns(*["compiled-out"] * is_gated):
    cubin = loaded_cubin(build("sm_110a"))
(kernel,) = hook.kernels
assert kernel.target == "sm_110a" and kernel.proven, kernel
assert requests_in(cubin) == [24, 240]
assert bool(compilations) == (sys.argv[1] == "cold")

if is_gated and sys.argv[1] == "warm":
    with raises("static assertion", kind=RuntimeError):
        build("sm_110a")
    with regpool.tilelang.enable(), warns("compiled-out"), raises(kind=RuntimeError):
        build("sm_110a")
