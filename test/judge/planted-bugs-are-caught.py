"""The judge finds each of these bugs, planted one at a time in a copy of a source file."""

# REQUIRES: llvm-21-or-later
# RUN: %python %s %root %build %t.c

import os
import subprocess
import sys
from pathlib import Path

# The file, the text in it, what takes its place, and what the judge must say.
BUGS = [
    ("core/explore.c", "is_served |= need <= spare;", "is_served |= need < spare;", "an error"),
    (
        "core/explore.c",
        "spare = x->pool_warps * x->entry - held;",
        "spare = x->pool_warps * x->entry - held + 8;",
        "hangs or faults",
    ),
    (
        "core/pool.c",
        "return rp_first_like_pool(routes, pool) < pool ||",
        "return pool > 0 ||",
        "hangs or faults",
    ),
    (
        "core/waits.c",
        "is_barrier[block] = is_full;",
        "is_barrier[block] = false;",
        "hangs or faults",
    ),
    ("core/routes.c", "if (!others ||", "if (true || !others ||", "hangs or faults"),
    ("core/agreement.c", "side ? number + 1 : lowest", "side ? number : lowest", ""),
    ("core/bounds.c", "choice.ctas == old->min_ctas ? 0", "choice.ctas ? 0", "does not keep"),
    ("llvm/expressions.c", "|| p == LLVMIntULE || p == LLVMIntSLE;", ";", "readers disagree"),
]


def main():
    root, build, planted = map(Path, sys.argv[1:])
    for file, old, new, complaint in BUGS:
        source = (root / "pass" / file).read_text()
        assert old in source, f"pass/{file} no longer has `{old}`"
        planted.write_text(source.replace(old, new, 1))
        result = subprocess.run(
            [root / "test/judge/run", "--kernels=3000", "--stop"],
            env={**os.environ, "REGPOOL_BUILD": str(build), "REGPOOL_PLANT": str(planted)},
            stdout=subprocess.PIPE,
            text=True,
        )
        said = [line for line in result.stdout.splitlines() if line.startswith("seed")]
        print(f"{file}: `{new}`:", *said[:1])
        assert result.returncode == 1 and any(complaint in line for line in said), result.stdout


main()
