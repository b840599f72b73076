"""Write every published split under every dispatch shape, and judge what regpool says of each.

The modules stay in DIRECTORY. A kernel is named for its line in the table and its shape, so one
failure can be seen alone with regpool's --kernel option.
"""

import argparse
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from assemble import assemble
from report import codes, run_regpool
from shapes import SHAPES, Shape
from splits import Split, published
from writers import WRITERS, Bounds, ptx_feature

# Prime to the number of shapes, so that a sample has every shape and every row.
SAMPLE_STRIDE = 13


class Case(NamedTuple):
    split: Split
    shape: Shape


def write_module(stem, writer_type, target, cases, with_ctas):
    kernels = []
    for name, (split, shape) in cases.items():
        writer = writer_type(name, target)
        shape.layout(writer, split, shape.select)
        writer.leave()
        ctas = split.ctas if with_ctas and not split.maxnreg else 0
        kernels.append((writer, Bounds(shape.block(split.threads), ctas, split.maxnreg)))
    path = stem.with_suffix(writer_type.suffix)
    path.write_text(writer_type.module(target, kernels))
    return path


def optimise(path, target):
    """Return the module as an optimiser leaves it, and as the PTX that is made of that."""
    ir, ptx = (path.with_name(f"{target}-optimised{suffix}") for suffix in (".ll", ".ptx"))
    flags = ["-O3", f"-mcpu={target}", f"-mattr={ptx_feature(target)}"]
    subprocess.run(["opt", *flags, "-S", path, "-o", ir], check=True)
    subprocess.run(["llc", *flags, ir, "-o", ptx], check=True)
    return [ir, ptx]


def faults(split, kernel, expectation):
    """Yield each way in which the report on a kernel is wrong."""
    found = set(codes(kernel["findings"]))
    allowed, wanted = set(), set()
    if split.mixed:
        # A warp that asks for nothing does not ask for a different count.
        (allowed if None in split.budgets else wanted).add("mixed-warpgroup")
    if expectation == "overdrawn":
        wanted.add("pool-deadlock")
    if not wanted <= found <= wanted | allowed:
        yield f"found {sorted(found)}, expected {sorted(wanted)}"
    edits = ["added-bounds"] if expectation == "repaired" else []
    if codes(kernel["edits"]) != edits:
        yield f"edits {codes(kernel['edits'])}, expected {edits}"
    if (kernel["threads"], kernel["entry_registers"]) != (split.threads, split.entry):
        yield (
            f"{kernel['threads']} threads enter with {kernel['entry_registers']}, "
            f"expected {split.threads} with {split.entry}"
        )


def ptxas_faults(path, cases):
    outcome = assemble(path)
    if not outcome.kernels:
        sys.exit(outcome.log)
    for name, case in cases.items():
        kernel = outcome.kernels[name]
        if kernel.entry != case.split.entry or not kernel.kept:
            yield name, f"ptxas gives {kernel}, expected entry {case.split.entry}"


def survey_module(options, path, cases):
    """Yield (kernel name, fault) for one module."""
    output = path.with_stem(path.stem + "-fixed")
    output.unlink(missing_ok=True)
    command = ["check", path] if options.expectation == "overdrawn" else ["fix", path, "-o", output]
    if not options.assemble_sample:
        command.append("--no-ptxas")
    status, kernels = run_regpool(*command)

    if sorted(kernel["name"] for kernel in kernels) != sorted(cases):
        sys.exit(f"{path}: the report does not list each kernel once")
    for kernel in kernels:
        name = kernel["name"]
        yield from (
            (name, fault) for fault in faults(cases[name].split, kernel, options.expectation)
        )
    if status != (options.expectation == "overdrawn"):
        yield path.name, f"exit status {status}"
    elif options.expectation == "healthy" and output.read_bytes() != path.read_bytes():
        yield path.name, "the output differs from the input"
    elif options.assemble_sample and output.suffix == ".ptx":
        yield from ptxas_faults(output, cases)


def choose_cases(options):
    cases = [
        (name, Case(split.overdrawn() if options.expectation == "overdrawn" else split, shape))
        for split in published()
        for name, shape in SHAPES.items()
    ]
    if options.expectation == "repaired":
        # .maxnreg alone fixes the entry count, so nothing would be missing.
        cases = [(n, c) for n, c in cases if not c.split.maxnreg]
    modules = defaultdict(dict)
    for name, case in cases[:: SAMPLE_STRIDE if options.assemble_sample else 1]:
        modules[case.split.target][f"line{case.split.line}_{name}"] = case
    return modules


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("language", choices=WRITERS)
    parser.add_argument("expectation", choices=["healthy", "overdrawn", "repaired"])
    parser.add_argument("--assemble-sample", action="store_true", help="fewer kernels, with ptxas")
    parser.add_argument("--optimise", action="store_true", help="put IR through opt and llc first")
    options = parser.parse_args()
    options.directory.mkdir(parents=True, exist_ok=True)

    modules = choose_cases(options)
    wrong = set()
    for target, cases in modules.items():
        writer_type, with_ctas = WRITERS[options.language], options.expectation != "repaired"
        written = write_module(options.directory / target, writer_type, target, cases, with_ctas)
        for path in optimise(written, target) if options.optimise else [written]:
            for name, fault in survey_module(options, path, cases):
                print(f"{path.name}: {name}: {fault}", file=sys.stderr)
                wrong.add(name)
    print(f"{sum(map(len, modules.values()))} kernels, {len(wrong)} wrong")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
