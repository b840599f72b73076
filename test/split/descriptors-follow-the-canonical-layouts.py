# RUN: %python %s %t
"""Interprets the arithmetic that regpool writes, on random descriptors. Each column of each piece
must lie where the PTX ISA's canonical layouts put that column of the whole."""

import pathlib
import random
import re
import sys

import wgmma_forms as forms

OPERATIONS = {
    "mul": lambda a, b: a * b,
    "mad": lambda a, b, c: a * b + c,
    "sub": lambda a, b: a - b,
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "shl": lambda a, b: a << min(b, 32),
    "shr": lambda a, b: a >> b,
    "setp": lambda a, b: a != b,
    "selp": lambda a, b, c: a if c else b,
}


def pieces_of(block, descriptor):
    """Yields each piece's N and descriptor."""
    values = {"%b": descriptor}
    for opcode, text in re.findall(r"^\s*(\w\S*) (.*);", block, re.MULTILINE):
        operands = re.findall(r"\{.*?\}|[^, ]+", text)
        if opcode.startswith("wgmma"):
            yield int(re.search(r"m64n(\d+)", opcode)[1]), values[operands[2]]
        elif opcode != "mov.b64":
            inputs = [values[name] if name in values else int(name, 0) for name in operands[1:]]
            values[operands[0]] = OPERATIONS[opcode.split(".")[0]](*inputs) % 2**32
        elif operands[0].startswith("{"):
            low, high = operands[0].strip("{}").split(", ")
            values[high], values[low] = divmod(values[operands[1]], 2**32)
        else:
            words = operands[1].strip("{}").split(", ")
            values[operands[0]] = sum(values[word] << 32 * i for i, word in enumerate(words))


def place(descriptor, column, mn_major):
    """Where eight columns begin, in units of 16 bytes, and the fields that give the rest."""
    start, leading, stride = (descriptor >> bit & 0x3FFF for bit in (0, 16, 32))
    mode = descriptor >> 62
    if mn_major and mode:
        atom, within = divmod(column // 8, {1: 8, 2: 4, 3: 2}[mode])
        return (start + atom * leading + within) % 2**14, descriptor >> 14
    return (start + column // 8 * stride) % 2**14, descriptor >> 14


rng, checked = random.Random(0), 0
for form in forms.all_forms():
    entries = {n: forms.usable_entries(form, n) for n in rng.sample(form.legal_columns(), 6)}
    cases = [(n, rng.choice(usable)) for n, usable in entries.items() if usable]
    kernels = [forms.kernel(f"n{n}", form, n, entry) for n, entry in cases]
    text = forms.split(pathlib.Path(sys.argv[1] + ".ptx"), kernels).read_text()
    blocks = re.findall(r"wgmma\.fence.*?;(.*?)wgmma\.commit", text, re.DOTALL)
    for (columns, entry), block in zip(cases, blocks, strict=True):
        for mode in range(4):
            whole = rng.getrandbits(62) | mode << 62
            found = []
            for width, descriptor in pieces_of(block, whole):
                assert width in form.legal_columns(), (form, columns, width)
                assert form.registers(width) + form.overhead <= entry, (form, columns, width)
                found += [place(descriptor, n, form.mn_major) for n in range(0, width, 8)]
            expected = [place(whole, n, form.mn_major) for n in range(0, columns, 8)]
            assert found == expected, (form, columns, entry, hex(whole))
            checked += 1
assert checked > 1000, checked
