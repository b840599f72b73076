# RUN: %fresh && %python %s %S/../tool/Inputs/ptxas
"""Whatever the command line, the wrapper gives ptxas's own cubin, output and status."""

import os
import re
import subprocess
import sys
from pathlib import Path

healthy = Path("healthy.ptx").read_text()
Path("a b.ptx").write_text(healthy)
Path("other.ptx").write_text(healthy.replace("gemm", "other"))
Path("plain.ptx").write_text(re.sub(r"setmaxnreg.*", "", healthy))
Path("garbage.ptx").write_text("this is not PTX\n")
Path("inner").write_text('-o out.cubin\r\n"a b".ptx')
Path("outer").write_text("-arch\tsm_90a -optf inner")
Path("escaped").write_text("a\\ b.ptx")
Path("stray").write_text('"healthy.ptx')
TARGET, OUTPUT = ["-arch", "sm_90a"], ["-o", "out.cubin"]
COMMANDS = [
    ["-arch=sm_90a", "-m64", "-O2", "healthy.ptx", *OUTPUT],
    ["--gpu-name", "sm_90a", "--output-file=out.cubin", "--verbose", "a b.ptx"],
    [*TARGET, "healthy.ptx"],
    [*TARGET, "healthy.ptx", "-o", "-"],
    [*TARGET, "-lineinfo", "-v", "healthy.ptx", "other.ptx", *OUTPUT],
    [*TARGET, "--entry", "other", "dropped.ptx", "other.ptx", *OUTPUT],
    [*TARGET, "--input-as-string", healthy, *OUTPUT],
    [*TARGET, "-", *OUTPUT],
    [*TARGET, "/dev/stdin", *OUTPUT],
    ["--options-file=outer"],
    [*TARGET, "-optf", "escaped", *OUTPUT],
    [*TARGET, "-optf", "stray", *OUTPUT],
    [*TARGET, "-optf", "missing", *OUTPUT],
    [*TARGET, "-minnctapersm", "1", "dropped.ptx", *OUTPUT],
    ["-arch=compute_90a", "healthy.ptx"],
    [*TARGET, "plain.ptx", *OUTPUT],
    [*TARGET, "garbage.ptx", *OUTPUT],
    [*TARGET, "missing.ptx", *OUTPUT],
    [*TARGET, "healthy.ptx", "-o"],
    ["--version"],
    ["dropped.ptx", "--help"],
    [],
]
# These drop the requests, or are not for kernels.
UNHEALTHY = {"--compile-only", "--device-debug", "--compile-as-tools-patch"}
# These take a value that --help does not show.
VALUED = re.compile(r"-cache$|^--apply-controls$")


def observe(command, **environment):
    outputs = [Path(name) for name in ("out.cubin", "elf.o", "-")]
    for output in outputs:
        output.unlink(missing_ok=True)
    done = subprocess.run(
        command, input=healthy, capture_output=True, text=True, env={**os.environ, **environment}
    )
    timeless = re.sub(r"[\d.]+ ms", "", done.stderr + done.stdout.replace("\n", "\nout: "))
    return done.returncode, timeless, [path.exists() and path.read_bytes() for path in outputs]


def compare(ptxas, words):
    Path("calls").unlink(missing_ok=True)
    wrapped = observe(
        ["regpool-ptxas", *words], REGPOOL_PTXAS=sys.argv[1], REAL=ptxas, CALLS="calls"
    )
    plain = observe([ptxas, *words])
    assert wrapped == plain, (ptxas, words, wrapped[:2], plain[:2])
    assert Path("calls").read_text().count(sys.argv[1]) == 1, (ptxas, words)
    return plain[0]


versions = os.environ["REGPOOL_PTXAS_VERSIONS"].split(";")
for ptxas in versions:
    statuses = [compare(ptxas, words) for words in COMMANDS]
    assert statuses[:11] == [0] * 11, statuses

manual = subprocess.check_output([versions[-1], "--help"], text=True)
switches = re.findall(r"^(--[\w-]+) +\((-[\w-]+)\)", manual, re.MULTILINE)
assert len(switches) > 20
for long_name, short_name in switches:
    if long_name not in UNHEALTHY and not VALUED.search(long_name):
        compare(versions[-1], [*TARGET, short_name, "healthy.ptx", *OUTPUT])
