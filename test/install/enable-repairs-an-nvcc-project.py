# RUN: %python %s
from installed import build, configure, install, requests, run

prefix = install()
architectures = "-DARCHITECTURES=80;90a;100a;110a"
configure("kernels", prefix, "-GNinja", architectures, "-DCMAKE_CUDA_ARCHITECTURES=80")

# ptxas drops the requests on two targets, and CUTLASS compiles them out on the last.
build("plain")
assert requests("build/libplain.a") == {"sm_80": 0, "sm_90a": 0, "sm_100a": 0, "sm_110a": 0}
said = build("repaired")
assert said.count("[added-bounds]") == 3 and "the other launcher" in said, said
assert requests("build/librepaired.a") == {"sm_80": 0, "sm_90a": 2, "sm_100a": 2, "sm_110a": 2}
assert "no work to do" in build("repaired")

assert "error: 'gemm' will hang" in build("hanging", fails=True)

for target, flag in ("debug", "-G"), ("separate", "-rdc=true"):
    [finding] = [line for line in build(target).splitlines() if line.endswith("[dropped]")]
    assert "warning: 'gemm'" in finding and f"it is built with {flag} " in finding, finding

# A wrap around the whole build gathers the findings of the launchers too.
run("ninja", "-C", "build", "-t", "clean", "separate")
said = run(prefix / "bin/regpool", "wrap", "--", "ninja", "-C", "build", "separate")
assert said.endswith("regpool: 0 edits, 1 warning and 0 errors in 1 ptxas run\n"), said
