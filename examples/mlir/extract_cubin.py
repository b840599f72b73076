"""Copy the one object of a gpu.binary from MLIR's text on standard input to standard output."""

import re
import sys


def unescape(match: re.Match[bytes]) -> bytes:
    return match[1] if len(match[1]) == 1 else bytes([int(match[1], 16)])


objects = re.findall(rb'\bbin = "([^"]*)"', sys.stdin.buffer.read())
if len(objects) != 1:
    sys.exit(f"expected one object of format=bin, and found {len(objects)}")
sys.stdout.buffer.write(re.sub(rb"\\(\\|[0-9A-F]{2})", unescape, objects[0]))
