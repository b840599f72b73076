# RUN: rm -rf %t && mkdir -p %t/tmp && cd %t && env PYTHONPATH=%S/Inputs %python %s %S/Inputs
"""However ptxas ends, its directory and its processes end with it."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from processes import eventually, is_gone

inputs = Path(sys.argv[1])
pids = Path("calls.pids")


def start(mode, interrupt=signal.SIG_DFL, **more):
    pids.unlink(missing_ok=True)
    environment = {"TMPDIR": "tmp", "CALLS": "calls", "MODE": mode, "REAL": shutil.which("ptxas")}
    return subprocess.Popen(
        ["regpool", "fix", "--ptxas", inputs / "ptxas", inputs / "dropped.ptx", "-o", "out.ptx"],
        env={**os.environ, **environment, **more},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, interrupt),
    )


def finish(process, status):
    messages = process.communicate()[1]
    assert process.returncode == status, messages
    assert not os.listdir("tmp")
    if pids.exists():
        eventually(lambda: all(map(is_gone, pids.read_text().split())))
    return messages


for number in signal.SIGINT, signal.SIGTERM:
    process = start("hang")
    eventually(pids.exists)
    [directory] = Path("tmp").iterdir()
    assert directory.stat().st_mode & 0o077 == 0
    process.send_signal(number)
    finish(process, -number)
    assert not Path("out.ptx").exists()

# An ignored signal stays ignored, so this run lasts until its time limit.
process = start("hang", signal.SIG_IGN, REGPOOL_PTXAS_TIMEOUT="2")
eventually(lambda: pids.exists() or process.poll() is not None)
process.send_signal(signal.SIGINT)
messages = finish(process, 0)
assert "did not finish in 2 s" in messages and "[unverified]" in messages

finish(start("crash"), 1)
finish(start("real"), 0)
assert "cannot make a temporary directory in missing" in finish(start("real", TMPDIR="missing"), 2)
