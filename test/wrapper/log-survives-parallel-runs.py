# RUN: %fresh && %python %s
import os
import subprocess
from pathlib import Path

RUNS, KERNELS = 8, 40
head, entry, body = Path("overdrawn.ptx").read_text().partition(".visible .entry")


def start(name, log):
    return subprocess.Popen(
        ["regpool-ptxas", "-arch=compute_90a", name],
        env={**os.environ, "REGPOOL_LOG": log},
        stderr=subprocess.PIPE,
        text=True,
    )


for run in range(RUNS):
    kernels = (entry + body.replace("gemm", f"k{run}_{i}") for i in range(KERNELS))
    Path(f"{run}.ptx").write_text(head + "".join(kernels))
processes = [start(f"{run}.ptx", "log") for run in range(RUNS)]
reports = [process.communicate()[1] for process in processes]
log = Path("log").read_text()
assert all(len(report) > 8192 and report in log for report in reports)
assert len(log) == sum(map(len, reports))

assert start("healthy.ptx", "unused").wait() == 0 and not Path("unused").exists()

# A log that cannot be written costs neither the findings nor the build.
process = start("dropped.ptx", "missing/log")
messages = process.communicate()[1]
assert process.returncode == 0 and "[dropped]" in messages
assert "warning: REGPOOL_LOG: cannot write to missing/log" in messages
