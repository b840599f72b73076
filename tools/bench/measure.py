"""Run a command, and print its status, wall and processor seconds, and peak bytes.

Linux counts a parent's peak memory as its child's too, so the parent must be this small.
"""

import os
import resource  # noqa: F401  # or wait4 loads it, a millisecond's work, while the clock runs
import sys
import time

silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
environment = dict(os.environb)
start = time.perf_counter()
child = os.posix_spawnp(sys.argv[1], sys.argv[1:], environment, file_actions=silence)
_, status, usage = os.wait4(child, 0)
elapsed = time.perf_counter() - start
print(status, elapsed, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
