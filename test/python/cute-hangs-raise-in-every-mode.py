# REQUIRES: oldest-dsls, newest-dsls
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %oldest %s
# RUN: %newest %s

"""A kernel that would hang raises in every mode, and so does one whose repair would hang."""

import regpool
from cute_kernels import build, loaded_cubin
from observe import raises, requests_in, warns

for mode in "warn", "error", "fix":
    with regpool.cute.enable(mode), raises("two_roles", "[pool-deadlock]"):
        build(ctas=1, high=240)

# With its requests dropped it runs as built.
with regpool.cute.enable(), warns("pool-deadlock"):
    build(high=240)
with regpool.cute.enable("fix"), raises("[pool-deadlock]"):
    build(high=240)

with regpool.cute.enable("fix", rebalance=True), warns("rebalanced"):
    assert requests_in(loaded_cubin(build(ctas=1, high=240))) in ([24, 240], [40, 232])
