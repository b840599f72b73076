# REQUIRES: oldest-dsls, newest-dsls
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %oldest %s
# RUN: %newest %s

"""A kernel with no min_blocks_per_mp loses its requests, and each mode answers in its own way."""

import importlib
import warnings

import cutlass
import regpool
from cute_kernels import build, launch, loaded_cubin, pointer
from observe import raises, requests_in, warns

alone = loaded_cubin(build())
assert requests_in(alone) == []

with regpool.cute.enable() as hook:
    with warns("dropped") as given:
        function = build()
    assert loaded_cubin(function) == alone
    text = str(given[0].message)
    assert "two_roles" in text and "C7508" in text and "min_blocks_per_mp=1" in text, text
    assert given[0].filename.endswith("cute_kernels.py")
    with open(given[0].filename) as file:
        assert "cute.compile(" in file.readlines()[given[0].lineno - 1]

    with warns():
        assert requests_in(loaded_cubin(build(ctas=1))) == [40, 232]
    assert [kernel.lost for kernel in hook.kernels] == [True, False]

    with warnings.catch_warnings(), raises("C7508", kind=regpool.RegpoolWarning):
        warnings.simplefilter("error", regpool.RegpoolWarning)
        build()

    with regpool.cute.enable("error"), raises("[dropped]"):
        build()
    with regpool.cute.enable("error", allow="dropped"), warns():
        build()

    with regpool.cute.enable("fix"), warns("added-bounds"):
        function = build(options="--keep-ptx --keep-cubin --generate-line-info")
    assert requests_in(loaded_cubin(function)) == [40, 232]
    assert function.__cubin__ == loaded_cubin(function)
    assert ".minnctapersm 1" in function.__ptx__
    assert b".debug_line" in function.__cubin__

with warns():
    assert loaded_cubin(build()) == alone

# Release 4.6 cannot compile by stages.
if not cutlass.__version__.startswith("4.6"):
    with regpool.cute.enable(), warns("unverified"):
        kind = importlib.import_module("cutlass.compiler").ArtifactType.Object
        cutlass.cute.compile_to(kind, launch, pointer(), 0, 40, 232)
