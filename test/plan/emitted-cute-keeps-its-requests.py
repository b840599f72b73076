# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %root/build/deps/dsls/oldest/bin/python %s
# RUN: %root/build/deps/dsls/newest/bin/python %s
"""CuTe DSL compiles the emitted lines as they are, with no GPU."""

import os
import runpy
from pathlib import Path

import plans

os.environ.update(CUTE_DSL_ARCH="sm_90a", CUTE_DSL_KEEP="cubin", CUTE_DSL_CACHE_DIR=os.getcwd())
from cutlass import cute

# At more than one CTA an SM, the DSL asks the GPU for its shared memory.
requests = ("load:1:24 math:2 store:1:104", 1), ("producer:1:40 math:4", 1)
for i, (roles, ctas) in enumerate(requests):
    Path(f"plan{i}.py").write_text(plans.emit(roles, ctas, "cute"))
    compiled = cute.compile(runpy.run_path(f"plan{i}.py")["launch"])
    Path("plan.cubin").write_bytes(compiled.__cubin__)
    assert list(plans.read_cubin("plan.cubin").values()) == [
        plans.as_built(plans.plan(roles, ctas))
    ]
