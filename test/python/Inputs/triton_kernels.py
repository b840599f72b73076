"""A Triton kernel that makes requests of its own, and so can get them wrong."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

ROLES = """{
.reg .pred p;
mov.u32 $0, %tid.x;
setp.ge.u32 p, $0, 128;
@p bra HIGH;
setmaxnreg.dec.sync.aligned.u32 LOW_COUNT;
bra END;
HIGH:
setmaxnreg.inc.sync.aligned.u32 HIGH_COUNT;
END:
}"""


@triton.jit
def two_roles(out, roles: tl.constexpr):
    tl.store(out, tl.inline_asm_elementwise(roles, "=r", [], tl.int32, is_pure=False, pack=1))


def roles(low=40, high=232):
    return ROLES.replace("LOW_COUNT", str(low)).replace("HIGH_COUNT", str(high))


def build(low=40, high=232, **options):
    source = ASTSource(
        two_roles, {"out": "*i32", "roles": "constexpr"}, {"roles": roles(low, high)}
    )
    target = GPUTarget("cuda", 90, 32)
    return triton.compile(source, target=target, options={"num_warps": 8, **options})
