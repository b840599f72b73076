"""Two writers with the same methods, so that a dispatch shape is written once for PTX and IR.

An operand is a Python int or a Value. Operations have LLVM's names.
"""

from itertools import count
from typing import NamedTuple

PTX_VERSIONS = {"sm_90a": "8.0", "sm_100a": "8.6", "sm_103a": "8.8", "sm_120a": "8.7"}


def ptx_feature(target):
    return "+ptx" + PTX_VERSIONS[target].replace(".", "")


class Value(NamedTuple):
    name: str
    bits: int

    def __str__(self):
        return self.name


class Bounds(NamedTuple):
    block: tuple[int, ...]
    ctas: int
    maxnreg: int


class Writer:
    """Writes one function. `helpers` collects the device functions that it calls."""

    def __init__(self, name, target):
        self.name = name
        self.target = target
        self.lines = []
        self.helpers = []
        self.numbers = count()

    def emit(self, line):
        self.lines.append("  " + line)

    def new_label(self):
        return f"L{next(self.numbers)}"

    def place(self, label):
        self.lines.append(label + ":")

    def call(self, write_body):
        helper = type(self)(f"{self.name}_f{len(self.helpers)}", self.target)
        write_body(helper)
        helper.leave()
        self.helpers.append(helper.device_function())
        self.call_function(helper.name)


class PtxWriter(Writer):
    suffix = ".ptx"

    @staticmethod
    def module(target, kernels):
        header = [f".version {PTX_VERSIONS[target]}", f".target {target}", ".address_size 64"]
        header += [".global .u32 sink;", ".shared .align 4 .b8 mailbox[32];"]
        return "\n".join(header + [writer.kernel(bounds) for writer, bounds in kernels]) + "\n"

    def body(self):
        size = next(self.numbers) + 1
        registers = f"  .reg .pred %p<{size}>;\n  .reg .b32 %r<{size}>;\n  .reg .b64 %rd<{size}>;"
        return "\n".join(["{", registers, *self.lines, "}"])

    def device_function(self):
        return "\n".join([*self.helpers, f".func {self.name}()", self.body()])

    def kernel(self, bounds):
        header = [f".visible .entry {self.name}()", f".reqntid {', '.join(map(str, bounds.block))}"]
        if bounds.maxnreg:
            header.append(f".maxnreg {bounds.maxnreg}")
        if bounds.ctas:
            header.append(f".minnctapersm {bounds.ctas}")
        return "\n".join([*self.helpers, *header, self.body()])

    def define(self, bits, opcode, *operands):
        prefix = {1: "%p", 32: "%r", 64: "%rd"}[bits]
        value = Value(f"{prefix}{next(self.numbers)}", bits)
        self.emit(f"{opcode} {', '.join(map(str, (value, *operands)))};")
        return value

    def special(self, name):
        return self.define(32, "mov.u32", "%" + name)

    def binary(self, operation, left, right):
        bits = left.bits if isinstance(left, Value) else right.bits
        opcode = {
            "add": "add.s",
            "sub": "sub.s",
            "mul": "mul.lo.s",
            "udiv": "div.u",
            "sdiv": "div.s",
            "urem": "rem.u",
            "lshr": "shr.u",
            "shl": "shl.b",
            "and": "and.b",
        }[operation]
        return self.define(
            bits, f"{operation}.pred" if bits == 1 else f"{opcode}{bits}", left, right
        )

    def compare(self, relation, left, right):
        kind = "s" if relation[0] == "s" else "u"
        return self.define(1, f"setp.{relation[-2:]}.{kind}32", left, right)

    def select(self, condition, chosen, otherwise):
        return self.define(32, "selp.b32", chosen, otherwise, condition)

    def shift_table(self, table, distance):
        wide = self.define(64, "shr.u64", self.define(64, "mov.b64", hex(table)), distance)
        return self.define(32, "cvt.u32.u64", wide)

    def from_lane_0(self, value):
        return self.define(32, "shfl.sync.idx.b32", value, 0, 31, -1)

    def elect(self):
        elected = Value(f"%p{next(self.numbers)}", 1)
        self.emit(f"elect.sync _|{elected}, -1;")
        return elected

    def post(self, offset, values):
        """Store four bytes in the mailbox. LLVM packs them into one store, so this does too."""
        word = int.from_bytes(bytes(values), "little")
        self.emit(f"st.shared.b32 [mailbox+{offset}], {word};")

    def collect(self, offset):
        address = self.binary("add", self.define(32, "mov.u32", "mailbox"), offset)
        return self.define(32, "ld.shared.u8", f"[{address}]")

    def request(self, direction, budget, condition=None):
        guard = f"@{condition} " if condition else ""
        self.emit(f"{guard}setmaxnreg.{direction}.sync.aligned.u32 {budget};")

    def barrier(self, number):
        self.emit(f"barrier.sync {number};")

    def work(self, mark):
        self.emit(f"st.volatile.global.u32 [sink], {mark};")

    def call_function(self, name):
        self.emit(f"call.uni {name}, ();")

    def jump(self, label):
        self.emit(f"bra.uni {label};")

    def branch(self, condition, taken, otherwise):
        self.emit(f"@{condition} bra {taken};")
        self.emit(f"bra {otherwise};")

    def switch(self, index, labels, otherwise):
        table = self.new_label()
        self.emit(f"@{self.compare('uge', index, len(labels))} bra {otherwise};")
        self.emit(f"{table}: .branchtargets {', '.join(labels)};")
        self.emit(f"brx.idx {index}, {table};")

    def leave(self):
        self.emit("ret;")


class IrWriter(Writer):
    """Sites are intrinsics. Bounds are metadata, which every LLVM reads or upgrades."""

    suffix = ".ll"

    @staticmethod
    def module(target, kernels):
        registers = ["cluster.ctarank", "ctaid.x"]
        registers += [f"{name}.{axis}" for name in ("tid", "ntid") for axis in "xyz"]
        lines = [
            'target triple = "nvptx64-nvidia-cuda"',
            "@sink = addrspace(1) global i32 0",
            "@mailbox = internal addrspace(3) global [32 x i8] undef, align 4",
            "declare i32 @llvm.nvvm.shfl.sync.idx.i32(i32, i32, i32, i32)",
            "declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)",
            "declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)",
            *(f"declare i32 @llvm.nvvm.read.ptx.sreg.{name}()" for name in registers),
        ]
        nodes = []
        for writer, bounds in kernels:
            lines += [*writer.helpers, f"define void @{writer.name}() #0 {{", *writer.lines, "}"]
            notes = {f"reqntid{axis}": n for axis, n in zip("xyz", bounds.block, strict=False)}
            notes |= {"kernel": 1, "minctasm": bounds.ctas, "maxnreg": bounds.maxnreg}
            nodes += [
                f'!{{ptr @{writer.name}, !"{key}", i32 {n}}}' for key, n in notes.items() if n
            ]
        attributes = f'convergent "target-cpu"="{target}" "target-features"="{ptx_feature(target)}"'
        lines += [
            f"attributes #0 = {{ {attributes} }}",
            f"!nvvm.annotations = !{{{', '.join(f'!{i}' for i in range(len(nodes)))}}}",
            *(f"!{i} = {node}" for i, node in enumerate(nodes)),
        ]
        return "\n".join(lines) + "\n"

    def device_function(self):
        header = f"define internal void @{self.name}() noinline #0 {{"
        return "\n".join([*self.helpers, header, *self.lines, "}"])

    def define(self, bits, text):
        value = Value(f"%v{next(self.numbers)}", bits)
        self.emit(f"{value} = {text}")
        return value

    def special(self, name):
        return self.define(32, f"call i32 @llvm.nvvm.read.ptx.sreg.{name.replace('_', '.')}()")

    def binary(self, operation, left, right):
        bits = left.bits if isinstance(left, Value) else right.bits
        return self.define(bits, f"{operation} i{bits} {left}, {right}")

    def compare(self, relation, left, right):
        return self.define(1, f"icmp {relation} i32 {left}, {right}")

    def select(self, condition, chosen, otherwise):
        return self.define(32, f"select i1 {condition}, i32 {chosen}, i32 {otherwise}")

    def shift_table(self, table, distance):
        wide = self.binary("lshr", f"u{table:#x}", self.define(64, f"zext i32 {distance} to i64"))
        return self.define(32, f"trunc i64 {wide} to i32")

    def from_lane_0(self, value):
        arguments = f"i32 -1, i32 {value}, i32 0, i32 31"
        return self.define(32, f"call i32 @llvm.nvvm.shfl.sync.idx.i32({arguments})")

    def elect(self):
        text = "{ .reg .pred p; elect.sync _|p, -1; selp.b32 $0, 1, 0, p; }"
        return self.compare("ne", self.define(32, f'call i32 asm sideeffect "{text}", "=r"()'), 0)

    def mailbox(self, offset):
        return self.define(64, f"getelementptr i8, ptr addrspace(3) @mailbox, i32 {offset}")

    def post(self, offset, values):
        for i, value in enumerate(values):
            self.emit(f"store i8 {value}, ptr addrspace(3) {self.mailbox(offset + i)}")

    def collect(self, offset):
        byte = self.define(8, f"load i8, ptr addrspace(3) {self.mailbox(offset)}")
        return self.define(32, f"zext i8 {byte} to i32")

    def request(self, direction, budget, condition=None):
        opcode = f"setmaxnreg.{direction}.sync.aligned.u32"
        if condition:
            self.emit(f'call void asm sideeffect "@$0 {opcode} {budget};", "b"(i1 {condition})')
        else:
            self.plain_request(opcode, budget)

    def plain_request(self, opcode, budget):
        self.emit(f"call void @llvm.nvvm.{opcode}(i32 {budget})")

    def barrier(self, number):
        self.emit(f'call void asm sideeffect "barrier.sync {number};", "~{{memory}}"() convergent')

    def work(self, mark):
        self.emit(f"store volatile i32 {mark}, ptr addrspace(1) @sink")

    def call_function(self, name):
        self.emit(f"call void @{name}()")

    def jump(self, label):
        self.emit(f"br label %{label}")

    def branch(self, condition, taken, otherwise):
        self.emit(f"br i1 {condition}, label %{taken}, label %{otherwise}")

    def switch(self, index, labels, otherwise):
        cases = " ".join(f"i32 {i}, label %{label}" for i, label in enumerate(labels))
        self.emit(f"switch i32 {index}, label %{otherwise} [{cases}]")

    def leave(self):
        self.emit("ret void")


class AsmWriter(IrWriter):
    """Sites are inline asm, as in CUTLASS."""

    def plain_request(self, opcode, budget):
        self.emit(f'call void asm sideeffect "{opcode} $0;\\0A", "n"(i32 {budget}) convergent')


WRITERS = {"ptx": PtxWriter, "ir": IrWriter, "asm": AsmWriter}
