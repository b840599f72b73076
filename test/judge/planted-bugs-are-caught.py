"""The judge finds each of these bugs, planted one at a time in a copy of a source file."""

# REQUIRES: llvm-21-or-later
# RUN: %python %s %root %build %t.c

import os
import subprocess
import sys
from pathlib import Path

# The file, the text in it, what takes its place, what the judge must say, and the first seed.
BUGS = [
    ("core/explore.c", "* x->entry - held;", "* x->entry - held - 8;", "an error", 0),
    ("core/explore.c", "* x->entry - held;", "* x->entry - held + 8;", "hangs or", 0),
    ("core/explore.c", "way != step->key.negated", "way", "an error", 100),
    ("core/pool.c", "rp_first_like_pool(routes, pool) < pool", "pool > 0", "hangs or", 0),
    ("core/waits.c", "is_barrier[block] = is_full", "is_barrier[block] = false", "hangs or", 100),
    ("core/routes.c", "if (!others ||", "if (true || !others ||", "hangs or", 1600),
    ("core/bounds.c", "choice.ctas == old->min_ctas ?", "choice.ctas ?", "not keep", 0),
    ("llvm/expressions.c", "LLVMIntULE || p == LLVMIntSLE;", "LLVMIntULE;", "disagree", 0),
]


def main():
    root, build, planted = map(Path, sys.argv[1:])
    for file, old, new, complaint, seed in BUGS:
        source = (root / "pass" / file).read_text()
        assert old in source, f"pass/{file} no longer has `{old}`"
        planted.write_text(source.replace(old, new, 1))
        result = subprocess.run(
            [root / "test/judge/run", f"--seed={seed}", "--kernels=600", "--stop"],
            env={**os.environ, "REGPOOL_BUILD": str(build), "REGPOOL_PLANT": str(planted)},
            stdout=subprocess.PIPE,
            text=True,
        )
        said = [line for line in result.stdout.splitlines() if line.startswith("seed")]
        print(f"{file}: `{new}`:", *said[:1], flush=True)
        assert result.returncode == 1 and any(complaint in line for line in said), result.stdout


main()
