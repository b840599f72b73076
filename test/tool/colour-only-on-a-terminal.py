# RUN: %python %s %S/Inputs/overdrawn.ptx
import os
import pty
import subprocess
import sys

COMMAND = ["regpool", "check", "--no-ptxas", sys.argv[1]]
RED = b"\033[1;31merror:"


def on_terminal(*flags, **environment):
    ours, theirs = pty.openpty()
    subprocess.run([*COMMAND, *flags], stderr=theirs, env={**os.environ, **environment})
    return os.read(ours, 4096)


assert RED in on_terminal(TERM="xterm")
assert RED in on_terminal(TERM="xterm", NO_COLOR="")
assert b"\033" not in on_terminal(TERM="xterm", NO_COLOR="1")
assert b"\033" not in on_terminal(TERM="dumb")
assert b"\033" not in on_terminal("--color=never", TERM="xterm")
assert b"\033" not in subprocess.run(COMMAND, capture_output=True).stderr
assert RED in subprocess.run([*COMMAND, "--color=always"], capture_output=True).stderr
