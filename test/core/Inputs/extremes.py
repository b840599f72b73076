"""Print a kernel that is extreme in one way: extremes.py SHAPE SIZE

Each has the roles 40/232/232, and is healthy but for what its shape adds.
"""

import sys

ROLES = """setp.lt.u32 %p, %t, 128; @%p bra PRODUCER; {before}
setmaxnreg.inc.sync.aligned.u32 232; ret;
PRODUCER: setmaxnreg.dec.sync.aligned.u32 40; {after} ret;"""


def ptx(body, functions="", before="", after=""):
    return f""".version 8.0
.target sm_90a
.address_size 64
{functions}
.visible .entry k(.param .u32 n, .param .u64 data) .reqntid 384 .minnctapersm 1 {{
.reg .pred %p; .reg .b32 %t, %n, %x, %r<1000000>; .reg .b64 %data;
ld.param.u32 %n, [n]; ld.param.u64 %data, [data]; mov.u32 %t, %tid.x; mov.u32 %x, %n;
{body}
{ROLES.format(before=before, after=after)}
}}"""


def ir(body, types=""):
    return f"""target triple = "nvptx64-nvidia-cuda"
{types}
define ptx_kernel void @k(i32 %n, ptr %data) #0 {{
{body}
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %p = icmp ult i32 %t, 128
  br i1 %p, label %producer, label %consumer
producer:
  call void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32 40)
  ret void
consumer:
  call void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32 232)
  ret void
}}
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.setmaxnreg.dec.sync.aligned.u32(i32)
declare void @llvm.nvvm.setmaxnreg.inc.sync.aligned.u32(i32)
attributes #0 = {{ "target-cpu"="sm_90a" }}
!nvvm.annotations = !{{!0}}
!0 = !{{ptr @k, !"reqntidx", i32 384, !"minctasm", i32 1}}"""


def lines(size, pattern):
    """`pattern` for each i, with j = i + 1."""
    return "\n".join(pattern.format(i=i, j=i + 1) for i in range(size))


def calls(size, each, last):
    functions = f".func f0() {{ {last} ret; }}\n"
    functions += lines(size, ".func f{j}() {{ " + "call f{i}, (); " * each + "ret; }}")
    return ptx("", functions, after=f"call f{size}, ();")


SHAPES = {
    "deep-calls": lambda size: calls(size, 1, "setmaxnreg.dec.sync.aligned.u32 24;"),
    "doubling-calls": lambda size: calls(size, 2, "setmaxnreg.dec.sync.aligned.u32 24;"),
    "long-expression": lambda size: ptx(
        lines(size, "mad.lo.u32 %x, %x, %x, {i};") + "setp.eq.u32 %p, %x, 0; @%p ret;"
    ),
    "thread-expression": lambda size: ptx(
        "mov.u32 %x, %t;"
        + lines(size, "mad.lo.u32 %x, %x, 3, %t;")
        + "setp.eq.u32 %p, %x, 1; @%p ret;"
    ),
    "nested-loops": lambda size: ptx(
        lines(size, "mov.u32 %r{i}, 0; L{i}:")
        + "\n".join(
            f"add.u32 %r{i}, %r{i}, 1; setp.lt.u32 %p, %r{i}, %n; @%p bra L{i};"
            for i in reversed(range(size))
        )
    ),
    "spinning-loops": lambda size: ptx(
        lines(size, "L{i}: ld.global.u32 %x, [%data]; setp.eq.u32 %p, %x, {i}; @%p bra L{i};")
    ),
    "optional-sites": lambda size: ptx(
        "",
        after=lines(
            size,
            "and.b32 %x, %n, {j}; setp.eq.u32 %p, %x, 0; @%p setmaxnreg.dec.sync.aligned.u32 40;",
        ),
    ),
    "nested-types": lambda size: ir(
        f"  %v = load %T{size}, ptr %data",
        "%T0 = type {i32}\n" + lines(size, "%T{j} = type {{%T{i}}}"),
    ),
    "nested-constants": lambda size: ir(
        "  store i64 "
        + "add (i64 " * size
        + "ptrtoint (ptr @g to i64)"
        + ", i64 ptrtoint (ptr @g to i64))" * size
        + ", ptr %data",
        "@g = global i8 0",
    ),
    "pointer-chain": lambda size: ir(
        "  %a0 = getelementptr i8, ptr %data, i32 1\n"
        + lines(size, "  %a{j} = getelementptr i8, ptr %a{i}, i32 1\n  store i8 0, ptr %a{j}")
    ),
    "wide-switch": lambda size: ir(
        "  switch i32 %n, label %none [\n"
        + lines(size, "    i32 {i}, label %b{i}")
        + "]\n"
        + lines(size, "b{i}: br label %join")
        + "\nnone: br label %join\njoin:\n  %x = phi i32 [0, %none]"
        + lines(size, ", [{i}, %b{i}]")
        + "\n  store i32 %x, ptr %data"
    ),
}

print(SHAPES[sys.argv[1]](int(sys.argv[2])))
