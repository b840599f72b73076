"""Compare the entry count that regpool predicts with the one that ptxas gives, over many bounds.

usage: entry_grid.py DIRECTORY TARGET...
"""

import re
import sys
from itertools import product
from pathlib import Path

from assemble import assemble
from report import run_regpool

THREADS = ["128", "160", "256", "288", "384", "400", "512", "640", "768", "896", "1024", "32,4,3"]
CTAS = [1, 2, 3, 4, 6, 12, 16]
MAXNREG = [16, 24, 64, 100, 164, 168, 200, 255, 256]
INCREASES = [96, 256]
HEADER = ".version 9.0\n.target {}\n.address_size 64\n.global .u32 sink;\n"
KERNEL = """
.visible .entry {name}()
{bounds}
{{
  .reg .b32 %thread;
  .reg .pred %consumer;
  mov.u32 %thread, %tid.x;
  setp.ge.u32 %consumer, %thread, 128;
  @%consumer bra CONSUMER;
  setmaxnreg.dec.sync.aligned.u32 24;
  st.global.u32 [sink], 0;
  ret;
CONSUMER:
  setmaxnreg.inc.sync.aligned.u32 {increase};
  st.global.u32 [sink], 1;
  ret;
}}
"""


def all_bounds():
    for i, (threads, ctas) in enumerate(product(THREADS, CTAS)):
        yield f".{'reqntid' if i % 2 else 'maxntid'} {threads} .minnctapersm {ctas}"
    others = ["", ".maxntid 384", ".reqntid 256 .minnctapersm 2", ".maxntid 512 .minnctapersm 1"]
    others += [".minnctapersm 2", ".maxntid 384 .minnctapersm 8"]  # both CTA counts are ignored
    for count, other in product(MAXNREG, others):
        yield f".maxnreg {count} {other}"


def compare(directory, target):
    grid = {f"k{i}": point for i, point in enumerate(product(all_bounds(), INCREASES))}
    path = directory / f"{target}.ptx"
    kernels = (KERNEL.format(name=name, bounds=b, increase=n) for name, (b, n) in grid.items())
    path.write_text(HEADER.format(target) + "".join(kernels))

    outcome = assemble(path, disassemble=False)
    if not outcome.kernels:
        sys.exit(outcome.log)
    ignored = set(re.findall(r"entry (\w+) is out of range. \.minnctapersm.* ignored", outcome.log))
    _, report = run_regpool("check", path, "--no-ptxas")
    predicted = {kernel["name"]: kernel["entry_registers"] or None for kernel in report}

    wrong = 0
    for name, (bounds, increase) in grid.items():
        # With nothing to fix the entry count, ptxas picks one that cannot be predicted.
        fixed = name not in ignored or ".maxnreg" in bounds
        actual = outcome.kernels[name].entry if fixed else None
        if predicted[name] != actual:
            wrong += 1
            place = f"{target}: {name}: {bounds}, inc {increase}"
            print(f"{place}: predicted {predicted[name]}, ptxas {actual}", file=sys.stderr)
    print(f"{target}: {len(grid)} kernels, {wrong} wrong")
    return wrong


def main():
    directory, *targets = sys.argv[1:]
    Path(directory).mkdir(parents=True, exist_ok=True)
    return bool(sum(compare(Path(directory), target) for target in targets))


if __name__ == "__main__":
    sys.exit(main())
