# RUN: %fresh && mkdir tmp out
# RUN: env PYTHONPATH=%S/../tool/Inputs %python %s %S/../tool/Inputs/ptxas
"""However ptxas or the wrapper ends, no partial output, temporary file or process remains."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from processes import eventually, is_gone

pids, output = Path("calls.pids"), Path("out/k.cubin")
output.write_text("old")


def start(mode, source="dropped.ptx", before=(), to=output, file_limit=None, **more):
    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if file_limit:
            resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))

    pids.unlink(missing_ok=True)
    Path("calls").unlink(missing_ok=True)
    mock = {"REGPOOL_PTXAS": sys.argv[1], "REAL": shutil.which("ptxas"), "CALLS": "calls"}
    return subprocess.Popen(
        [*before, "regpool-ptxas", "-arch=sm_90a", source, "-o", to],
        env={**os.environ, **mock, "MODE": mode, "TMPDIR": "tmp", **more},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=prepare,
        start_new_session=True,
    )


def finish(process, status, expected=""):
    messages = process.communicate()[1]
    assert process.returncode == status and expected in messages, (process.returncode, messages)
    assert not os.listdir("tmp") and os.listdir("out") == [output.name]
    assert output.read_text() == "old"
    if pids.exists():
        eventually(lambda: all(map(is_gone, pids.read_text().split())))


# A terminal signals the whole group, and a supervisor the one process.
for before in (), ("regpool", "wrap", "--"):
    for send, number in (os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM):
        for call in "1", "2":
            process = start("hang", before=before, FROM_CALL=call)
            eventually(pids.exists)
            send(process.pid, number)
            finish(process, -number)

finish(start("hang", REGPOOL_PTXAS_TIMEOUT="1"), 2, "ptxas did not finish in 1 s")
finish(start("crash"), -signal.SIGSEGV, "crashed with signal 11")
finish(start("crash", FROM_CALL="2"), 1, "refused by ptxas once repaired")
finish(start("broken"), 127, "cannot open shared object file")
finish(start("real", REGPOOL_PTXAS="./missing"), 2, "cannot use './missing' as ptxas")
finish(start("real", TMPDIR="missing"), 2, "cannot make a temporary directory in missing")

# ptxas itself ends with status 0 after writing half a cubin.
finish(start("real", "healthy.ptx", file_limit=2048), 2, "cannot write a temporary file in tmp")
finish(start("real", "healthy.ptx", to="/dev/full"), 2, "No space left on device")
