# REQUIRES: oldest-dsls, newest-dsls
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %oldest %s cold
# RUN: %oldest %s warm
# RUN: %newest %s cold
# RUN: %newest %s warm

"""Neither the cache in memory nor that on disk skips a check, or mixes up the two binaries."""

import sys

import regpool
from cute_kernels import build_through_caches, loaded_cubin
from cutlass.base_dsl.compiler import Compiler
from observe import raises, requests_in, warns

compilations = []
compile_module = Compiler.compile


def count(*arguments, **keywords):
    compilations.append(arguments)
    return compile_module(*arguments, **keywords)


def requests():
    return requests_in(loaded_cubin(build_through_caches()))


Compiler.compile = count
for _ in range(2):
    assert requests() == []
    with regpool.cute.enable(), warns("dropped"):
        assert requests() == requests() == []
    with regpool.cute.enable("fix"), warns("added-bounds"):
        assert requests() == requests() == [40, 232]
assert len(compilations) == {"cold": 3, "warm": 0}[sys.argv[1]], len(compilations)

with regpool.cute.enable("error"):
    for _ in range(2):
        with raises("[dropped]"):
            requests()
