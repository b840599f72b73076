# RUN: rm -rf %t && mkdir -p %t/tmp && cd %t && env PYTHONPATH=%S/Inputs %python %s
"""On a terminal there is a bar. Ctrl-C erases it, and ends every process and temporary file."""

import os
import pty
import shutil
import signal
import subprocess
import time
from pathlib import Path

from loads import write

HANG = "sleep 600 & echo $$ $! >>pids; wait"
pids = Path("pids")


def read_all(terminal):
    shown = b""
    try:
        while more := os.read(terminal, 4096):
            shown += more
    except OSError:  # the other end is closed
        pass
    return shown.decode()


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def wait_until(condition):
    for _ in range(12000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("waited too long")


def interrupt(hanging, *flags):
    """Return what the terminal showed, by the time that so many programs had hung."""
    pids.write_text("")
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        ["regpool", "tune", "k.ptx", "-o", "out.ptx", *flags],
        env={**os.environ, "TMPDIR": "tmp", "TERM": "xterm"},
        stderr=theirs,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    wait_until(lambda: len(pids.read_text().splitlines()) == hanging)
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    assert not os.listdir("tmp") and not Path("out.ptx").exists()
    wait_until(lambda: not any(map(is_alive, pids.read_text().split())))
    return read_all(ours)


write("k.ptx", "k:1/dec24/60,2/inc240/100")

# Three hang at once, which also shows that they run side by side.
real = shutil.which("ptxas")
Path("ptxas").write_text(f'#!/bin/sh\nmkdir first 2>&- && exec "{real}" "$@"\n{HANG}\n')
Path("ptxas").chmod(0o755)
interrupt(3, "--ptxas", "./ptxas", "--jobs", "3")

shown = interrupt(1, "--bench", f"mkdir timed 2>&- && sleep 0.5 && exit; {HANG}")
assert "\rtiming " in shown and shown.endswith("\r\033[K"), repr(shown)
