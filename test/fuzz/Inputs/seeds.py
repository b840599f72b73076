"""Write a parser's first corpus, drawn from the other tests' inputs. Usage: PARSER DIRECTORY."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).parents[2]
HEADER = b".version 8.8\n.target sm_90a\n.address_size 64\n"
CASES = ["healthy", "no-min-ctas", "four-warpgroups-n256", "plain-target", "printf-at-24", "thor"]


def sources(*patterns):
    for pattern in patterns:
        for path in sorted(TESTS.rglob(pattern)):
            yield path.read_bytes()


def ptx():
    """Each file without its expectations, and each of its kernels alone."""
    for text in sources("*.ptx"):
        text = re.sub(rb"(?m)^\s*//(?! regpool:).*\n", b"", text)
        yield text
        for kernel in re.findall(rb"(?ms)^(?:\.visible )?\.entry.*?^}", text):
            yield HEADER + kernel


def asm():
    for text in sources("*.ll"):
        for string in re.findall(rb'asm (?:sideeffect )?"([^"]*)"', text):
            yield re.sub(rb"\\(\w\w)", lambda byte: bytes.fromhex(byte[1].decode()), string)
    statements = {}
    for text in sources("*.ptx"):
        for statement in re.findall(rb"(?m)^\s+([a-z@][^;]*;)", text):
            statements[statement.split()[0]] = statement
    for statement in statements.values():
        numbers = iter(range(3, sys.maxsize))
        yield re.sub(rb"%[a-z]+\d+", lambda _, numbers=numbers: b"$%d" % next(numbers), statement)


def options():
    yield b"check;threads=128x3x1;ctas=2;no-infer;arch=sm_100f;werror;quiet;force"
    yield b"kernel=_Z*gemm*;skip=[!a-c]?;allow=dropped, unproven\0warn;expect-sites=2;kernel=k"
    yield b" rebalance ; auto ; strip ;; threads = 384"


def assembled():
    with tempfile.TemporaryDirectory() as scratch:
        for name in CASES:
            source, cubin = TESTS / "cases" / "Inputs" / f"{name}.ptx", Path(scratch, name)
            target = re.search(r"^\.target (\w+)", source.read_text(), re.MULTILINE)[1]
            command = ["ptxas", "-v", f"-arch={target}", source, "-o", cubin]
            result = subprocess.run(command, capture_output=True, check=False)
            yield result.stderr, cubin.read_bytes() if cubin.exists() else b""


def log():
    return (text for text, _ in assembled())


def cubin():
    yield from (binary for _, binary in assembled())
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "k.cu").write_text("__global__ void k() {}")
        for command in "nvcc -c k.cu", "nvcc -fatbin k.cu", "ar rc k.a k.o":
            subprocess.run(command.split(), cwd=scratch, check=True)
        yield from (Path(scratch, name).read_bytes() for name in ("k.o", "k.fatbin", "k.a"))


if __name__ == "__main__":
    parser, directory = sys.argv[1:]
    for number, seed in enumerate(globals()[parser]()):
        Path(directory, f"seed-{number}").write_bytes(seed)
