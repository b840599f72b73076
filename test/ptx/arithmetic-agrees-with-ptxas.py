# RUN: %python %s %ptx_probe %t
"""Gives each integer instruction constant operands, and has ptxas fold `result != ours`.

A kernel stores only if the two differ, so a store that is left with no test before it is a fault.
"""

import pathlib
import random
import re
import subprocess
import sys

probe, stem = sys.argv[1:]
generator = random.Random(1)
EDGES = [0, 1, 2, 7, 8, 31, 32, 33, 0x7F, 0x80, 0xFF, 0x8000, 0x7FFFFFFF, 0x80000000, -1, -2, -128]
REGISTERS = {16: "%h", 32: "%r", 64: "%d"}

# An instruction, its result's width, and a letter for each operand: h, r or d for any value of
# 16, 32 or 64 bits, n for a small one, z for a divisor.
FORMS = [
    *((f"{op}.{kind}{bits}", bits, letter * 2)
      for op in ("add", "sub", "mul.lo", "mul.hi", "min", "max")
      for kind in "us"
      for bits, letter in ((16, "h"), (32, "r"), (64, "d"))),
    *((f"{op}.{kind}32", 32, "rz") for op in ("div", "rem") for kind in "us"),
    *((f"{op}.b32", 32, "rr") for op in ("and", "or", "xor")),
    *((op, int(op[-2:]), {"16": "hn", "32": "rn", "64": "dn"}[op[-2:]])
      for op in ("shl.b16", "shl.b32", "shl.b64", "shr.u32", "shr.s16", "shr.s32", "shr.s64")),
    *((op, 32, "r") for op in ("not.b32", "cnot.b32", "neg.s32", "abs.s32", "cvt.s32.s8")),
    *((f"mul.wide.{kind}32", 64, "rr") for kind in "us"),
    *((f"mad.wide.{kind}16", 32, "hhr") for kind in "us"),
    *((f"mad.{half}.s32", 32, "rrr") for half in ("lo", "hi")),
    *((f"mul24.lo.{kind}32", 32, "rr") for kind in "us"),
    *((f"cvt.{to}64.{kind}32", 64, "r") for to in "us" for kind in "us"),
    *((f"cvt.{to}16.s32", 16, "r") for to in "us"),
    ("cvt.u32.s16", 32, "h"),
    *((f"bfe.{kind}32", 32, "rnn") for kind in "us"),
    ("bfe.u64", 64, "dnn"),
    ("bfi.b32", 32, "rrnn"),
    ("prmt.b32", 32, "rrr"),
    ("slct.b32.s32", 32, "rrr"),
    *((f"shf.{way}.{mode}.b32", 32, "rrn") for way in "lr" for mode in ("clamp", "wrap")),
    *((f"szext.{mode}.{kind}32", 32, "rn") for mode in ("clamp", "wrap") for kind in "us"),
    *((f"bmsk.{mode}.b32", 32, "nn") for mode in ("clamp", "wrap")),
    *((f"set.{how}.u32.s32", 32, "rr") for how in ("eq", "ne", "lt", "le", "gt", "ge")),
    *((f"set.{how}.u32.u32", 32, "rr") for how in ("lo", "ls", "hi", "hs")),
    ("lop3.b32", 32, "rrr"),
]  # fmt: skip

# Constants: their signs, and their truth as predicates.
EXPRESSIONS = [
    "-8 >> 1", "~7 >> 1", "-8U >> 1", "0xfffffffffffffff8 >> 1", "-8 >> 1U", "(.u64)-8 / 2",
    "(.s64)~7 / 2", "-8 / 2U", "-1 < 1", "-1 < 1U", "(-1U < 1) - 1 >> 1", "(1 ? -8 : 0U) >> 1",
    "(-8 | 0U) >> 1", "-7 % 4", "(7 % 4 - 8) >> 1", "WARP_SZ ? 3 : 4", "(!0U - 9) >> 1",
    "(0 ? 1 : -8U) >> 1",
]  # fmt: skip
PREDICATES = [
    "mov.pred p, 2;", "not.pred p, 2;", "and.pred p, 2, 4;", "xor.pred p, 2, 1;",
    "setp.eq.and.u32 p, 1, 1, 2;",
]  # fmt: skip
CONSTANTS = [
    *(f"mov.b64 %d0, {expression};" for expression in EXPRESSIONS),
    *(f"{text} selp.b64 %d0, 5, 6, p;" for text in PREDICATES),
    "selp.b64 %d0, 5, 6, 2;",
]


def statements(opcode, bits, letters):
    lines, operands = [], [f"{REGISTERS[bits]}0"]
    for number, letter in enumerate(letters, 1):
        width = {"h": 16, "d": 64}.get(letter, 32)
        value = generator.choice([generator.choice(EDGES), generator.getrandbits(width)])
        if letter == "n":
            value = generator.choice([0, 1, 5, 15, 16, 31, 32, 40])
        elif letter == "z":
            value = generator.choice([1, 3, 128, -5])
        operands.append(f"{REGISTERS[width]}{number}")
        lines.append(f"mov.b{width} {operands[-1]}, {value % 2**width};")
    if opcode == "lop3.b32":
        operands.append(str(generator.randrange(256)))
    return " ".join(lines) + f" {opcode} {', '.join(operands)};"


def write(suffix, bodies):
    path = pathlib.Path(stem + suffix)
    path.write_text(
        ".version 8.0\n.target sm_90a\n.address_size 64\n.global .b32 differs;\n"
        + "".join(
            f".entry k{number}() {{ .reg .b16 %h<5>; .reg .b32 %r<5>; .reg .b64 %d<5>;"
            f" .reg .pred p; {body} }}\n"
            for number, body in enumerate(bodies)
        )
    )
    return path


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


cases = [(form, statements(*form)) for form in FORMS for _ in range(6)]
cases += [((None, 64), text) for text in CONSTANTS]
shown = [f"{text} bar.sync {REGISTERS[form[1]]}0;" for form, text in cases]
ours = [line.split()[1] for line in output(probe, "values", write(".ours.ptx", shown)).splitlines()]
assert "?" not in ours, cases[ours.index("?")]

compared = [
    f"{text} setp.ne.b{form[1]} p, {REGISTERS[form[1]]}0, {int(value, 16) % 2 ** form[1]};"
    " @p st.global.b32 [differs], 1;"
    for (form, text), value in zip(cases, ours, strict=True)
]
output("ptxas", "-arch=sm_90a", write(".ptx", compared), "-o", stem + ".cubin")
kernels = re.split(r"^\.text\.k(\d+):", output("nvdisasm", "-c", stem + ".cubin"), flags=re.M)
agreed, wrong = set(), []
for number, code in zip(kernels[1::2], kernels[2::2], strict=True):
    if "STG" not in code:
        agreed.add(cases[int(number)][1])
    elif not re.search(r"@!?U?P\d", code.split("STG")[0]):
        wrong.append(compared[int(number)])
print(len(agreed), "of", len(cases), "were folded, and agree")
assert not wrong, "\n".join(wrong)
assert len(agreed) > len(cases) * 0.75
assert agreed >= set(CONSTANTS), set(CONSTANTS) - agreed
