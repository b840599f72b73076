"""The hardware rules of setmaxnreg, each as a kernel of one CTA and the result that it must give.

A role is a range of warps and the steps that they take. Whatever may wait has a release that comes
late and frees enough, so the kernel ends whether or not its rule holds. The time of each warp's
last request then shows whether it had to wait.

Only whole warps make requests here. ptxas puts a WARPSYNC.ALL before a request that some lanes may
skip, and no release can end that wait.
"""

from typing import NamedTuple

LATE_NANOSECONDS = 200_000_000
GREETING = "printed by the probe"
WARP_SIZE = 32

ILLEGAL_INSTRUCTION = "CUDA_ERROR_ILLEGAL_INSTRUCTION"
OUT_OF_RESOURCES = "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"


class Rule(NamedTuple):
    name: str
    claim: str
    entry: int
    # Steps are "dec N", "inc N", "late", "sync" (of the warpgroup) and "printf".
    roles: dict[range, str]
    # A character a warp: "." made its requests at once, "w" waited, and "-" is not judged.
    # Or the error that ends the kernel.
    expected: str
    block_x: int = 0  # if not 0, the block is two-dimensional

    @property
    def warps(self):
        return max(warps.stop for warps in self.roles)

    @property
    def block(self):
        threads = self.warps * WARP_SIZE
        x = self.block_x or threads
        return x, threads // x, 1


FIRST, SECOND, THIRD = range(4), range(4, 8), range(8, 12)

# Warp 1 releases 104 registers, which would serve the 4 x 24 that are asked for.
ONE_WARP_RELEASES = {
    range(1): "late, dec 24",
    range(1, 2): "dec 24",
    range(2, 4): "late, dec 24",
    SECOND: "inc 152",
}

RULES = [
    Rule(
        "served",
        "an inc goes on at once when enough is released",
        128,
        {FIRST: "dec 96, late, sync, dec 24", SECOND: "inc 160"},
        "----....",
    ),
    Rule(
        "waits",
        "an inc waits while too little is released, and goes on at the release",
        128,
        {FIRST: "dec 96, late, sync, dec 24", SECOND: "inc 168"},
        "----wwww",
    ),
    Rule(
        "pool-is-the-launch",
        "the pool is warps x entry count, even on an empty SM",
        64,
        {FIRST: "late, dec 24", SECOND: "inc 72"},
        "----wwww",
    ),
    Rule(
        "four-pools",
        "a release serves only warps with the same index modulo 4",
        128,
        ONE_WARP_RELEASES,
        "----w.ww",
    ),
    Rule(
        "linear-index",
        "a warp's index is its linear thread id / 32, with x fastest",
        128,
        ONE_WARP_RELEASES,
        "----w.ww",
        block_x=16,
    ),
    Rule(
        "exit-frees-nothing",
        "a warpgroup that exits without dec does not add to the pool",
        128,
        {FIRST: "", SECOND: "late, dec 24", THIRD: "inc 136"},
        "--------wwww",
    ),
    Rule(
        "entry-rounds-up",
        "an entry count of 164 gives the pool of 168",
        164,
        {FIRST: "dec 104, late, sync, dec 24", SECOND: "inc 232"},
        "----....",
    ),
    Rule(
        "entry-rounds-no-further",
        "an entry count of 164 gives no more than the pool of 168",
        164,
        {FIRST: "dec 104, late, sync, dec 24", SECOND: "inc 240"},
        "----wwww",
    ),
    Rule(
        "current-count",
        "a request for the current count is legal in both directions",
        128,
        {FIRST: "dec 128", SECOND: "inc 128", THIRD: "late, dec 24"},
        "........----",
    ),
    Rule(
        "dec-above",
        "a dec above the current count is an illegal instruction",
        128,
        {FIRST: "dec 64, sync, dec 96", SECOND: "inc 128"},
        ILLEGAL_INSTRUCTION,
    ),
    Rule(
        "inc-below",
        "an inc below the current count is an illegal instruction",
        128,
        {FIRST: "dec 24", SECOND: "inc 192, sync, inc 160"},
        ILLEGAL_INSTRUCTION,
    ),
    Rule(
        "printf-at-24",
        "printf with 24 registers is an illegal instruction",
        128,
        {FIRST: "dec 24, printf", SECOND: "inc 128"},
        ILLEGAL_INSTRUCTION,
    ),
    *(
        Rule(
            f"printf-at-{count}",
            f"printf works with {count} registers",
            128,
            {FIRST: f"dec {count}, printf", SECOND: "inc 128"},
            "--------",
        )
        for count in (32, 40)
    ),
    Rule(
        "too-large-to-launch",
        "512 threads with 168 registers do not launch",
        168,
        {range(16): "inc 168"},
        OUT_OF_RESOURCES,
    ),
]


def steps_of(text):
    return [step.split() for step in text.split(",") if step]


def requests_of(rule):
    return {
        (step[0], int(step[1]))
        for text in rule.roles.values()
        for step in steps_of(text)
        if step[0] in ("dec", "inc")
    }


# Each warp has a slot for the nanoseconds from the start to its last request.
STAMP = """
    mov.u64 %now, %globaltimer;
    sub.u64 %now, %now, %start;
    st.volatile.global.u64 [%slot], %now;"""

STEPS = {
    "dec": "\n    setmaxnreg.dec.sync.aligned.u32 {0};" + STAMP,
    "inc": "\n    setmaxnreg.inc.sync.aligned.u32 {0};" + STAMP,
    "late": f"""
    {{{{
AGAIN:
    nanosleep.u32 1000;
    mov.u64 %now, %globaltimer;
    sub.u64 %now, %now, %start;
    setp.lt.u64 %p, %now, {LATE_NANOSECONDS};
    @%p bra AGAIN;
    bar.warp.sync 0xffffffff;
    }}}}""",
    "sync": "\n    bar.sync {barrier}, 128;",
    "printf": """
    {{
    .param .b64 format;
    .param .b64 values;
    .param .b32 status;
    cvta.global.u64 %now, greeting;
    st.param.b64 [format], %now;
    st.param.b64 [values], 0;
    call.uni (status), vprintf, (format, values);
    }}""",
}


def write_ptx(rule, target, version):
    greeting = f"{GREETING}\n\0".encode()
    text = f""".version {version}
.target {target}
.address_size 64

.extern .func (.param .b32 status) vprintf(.param .b64 format, .param .b64 values);
.global .b8 greeting[{len(greeting)}] = {{{", ".join(map(str, greeting))}}};

.visible .entry probe(.param .u64 slots)
.maxnreg {rule.entry}
{{
    .reg .pred %p;
    .reg .b32 %x, %y, %width, %warp;
    .reg .b64 %slot, %start, %now;
    mov.u32 %x, %tid.x;
    mov.u32 %y, %tid.y;
    mov.u32 %width, %ntid.x;
    mad.lo.u32 %warp, %y, %width, %x;
    shr.u32 %warp, %warp, 5;
    shfl.sync.idx.b32 %warp, %warp, 0, 31, 0xffffffff;
    ld.param.u64 %slot, [slots];
    cvta.to.global.u64 %slot, %slot;
    mad.wide.u32 %slot, %warp, 8, %slot;
    bar.sync 0;
    mov.u64 %start, %globaltimer;"""
    for warps, steps in rule.roles.items():
        text += f"\n    setp.ge.u32 %p, %warp, {warps.stop};\n    @%p bra FROM_{warps.stop};"
        for name, *counts in steps_of(steps):
            text += STEPS[name].format(*counts, barrier=1 + warps.start // 4)
        text += f"\n    ret;\nFROM_{warps.stop}:"
    return text + "\n    ret;\n}\n"
