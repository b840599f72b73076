# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: %package %s

"""check, fix and plan: their results, their warnings and their refusals."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import regpool
from observe import CASES, raises, warns

dropped, healthy = (CASES / "no-min-ctas.ptx").read_text(), (CASES / "healthy.ptx").read_text()
assert not {"cutlass", "tilelang", "triton"} & sys.modules.keys()

with warns("dropped") as given:
    report, line = regpool.check(dropped), sys._getframe().f_lineno
assert (given[0].filename, given[0].lineno) == (__file__, line)
(kernel,) = report.kernels
assert not report.ok and kernel.lost and (kernel.name, kernel.threads) == ("k", 384)
assert [role.requests for role in kernel.roles] == [(40,), (232,)]
assert str(report).startswith("k for sm_100a: dropped\n") and "error: 'k' " in str(report)
assert pickle.loads(pickle.dumps(report)) == report
assert str(pickle.loads(pickle.dumps(given[0].message))) == str(report.findings[0])

with warns("added-bounds"):
    repair = regpool.fix(dropped)
assert repair.ok and ".minnctapersm 1" in repair.ptx and ".entry" not in repr(repair)
with warns():
    assert regpool.fix(repair.ptx).ptx == repair.ptx
    assert regpool.fix(dropped, quiet=True).ptx == repair.ptx
    assert regpool.fix(healthy + "// \udcff\n", ptxas=False).ptx == healthy + "// \udcff\n"
    assert regpool.check(dropped, skip=["a*", "k"]).kernels == ()
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: regpool.check(healthy, ptxas=False), range(32)))) == 1

with warns("added-bounds"):
    assert regpool.fix(CASES / "no-bounds.ptx", threads=(384, 1), no_infer=True).ok

Path("k.ptx").write_text(dropped)
subprocess.run(["ptxas", "-arch=sm_100a", "k.ptx", "-o", "k.cubin"], check=True)
with warns("dropped") as given:
    assert regpool.check(Path("k.ptx"), cubin=Path("k.cubin")).kernels[0].lost
assert str(given[0].message).startswith("k.ptx:")
assert regpool.check(Path("k.cubin").read_bytes()).kernels[0].sites == 0

try:
    regpool.fix(CASES / "over-pool-hidden.ptx")
except regpool.RegpoolError as error:
    errors = pickle.loads(pickle.dumps(error)).report.errors
assert [each.code for each in errors] == ["pool-deadlock"]

with raises("gemm:"):
    regpool.check("not PTX", name="gemm")
with raises("thraeds"):
    regpool.check(healthy, thraeds=384)
with raises("/absent"):
    regpool.fix(dropped, ptxas="/absent")
with raises("';'", kind=ValueError):
    regpool.check(healthy, kernel="k;force")
with raises("pathlib.Path", kind=ValueError):
    regpool.check("k.ptx")
with raises("int", kind=TypeError):
    regpool.check(3)
with raises("'repair'", kind=ValueError):
    regpool.cute.enable("repair")
with raises("thraeds"):
    regpool.cute.enable(thraeds=384)
with raises("cannot import CuTe DSL"):
    regpool.cute.enable()

plan = regpool.plan(("producer", 1, 40), ("consumer", 2))
assert (plan.threads, plan.entry_registers, plan["consumer"].registers) == (384, 168, 232)
assert plan["producer"].direction == "dec" and "232" in str(plan)
assert "setmaxregister_increase(232)" in plan.forms["cute"]
with raises():
    regpool.plan(("producer", 1, 40), ("consumer", 2, 240))
with raises("warpgroups", kind=ValueError):
    regpool.plan(("producer", 2**32 + 1))
