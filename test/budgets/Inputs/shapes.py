"""The ways in which real kernels pick a role.

A shape has two parts. Its selector writes the arithmetic on thread ids, and returns one Arm for
each branch. Its layout writes the control flow around those arms.
"""

from collections.abc import Callable
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from splits import GROUP_WARPS, MIN_COUNT, POOLS, WARP_THREADS

GROUP_THREADS = GROUP_WARPS * WARP_THREADS


class Arm(NamedTuple):
    test: Callable  # writes the condition where it is needed, and returns it
    budget: int | None


def between(w, value, first, end):
    return w.binary("and", w.compare("sge", value, first), w.compare("slt", value, end))


def within(w, value, first, end):
    """The form that an optimiser gives to `between`."""
    return w.compare("ult", w.binary("sub", value, first), end - first)


def ranges(w, split, value, scale=1, offset=0, test=between):
    return [
        Arm(partial(test, w, value, first * scale + offset, end * scale + offset), budget)
        for first, end, budget in split.runs()
    ]


def groups(w, split, group, warp_in_group):
    """One arm a warpgroup, or several where its warps differ."""

    def test(first, end):
        in_group = w.compare("eq", group, first // GROUP_WARPS)
        if end - first == GROUP_WARPS:
            return in_group
        start = first % GROUP_WARPS
        return w.binary("and", in_group, between(w, warp_in_group, start, start + end - first))

    return [
        Arm(partial(test, first, end), budget) for first, end, budget in split.runs(GROUP_WARPS)
    ]


def warp_index(w):
    return w.from_lane_0(w.binary("lshr", w.special("tid.x"), 5))


# Selectors


def warpgroup_equality(w, split):
    group = w.from_lane_0(w.binary("udiv", w.special("tid.x"), GROUP_THREADS))
    return groups(w, split, group, w.binary("urem", warp_index(w), GROUP_WARPS))


def warpgroup_range(w, split):
    group = w.from_lane_0(w.binary("lshr", w.special("tid.x"), 7))
    if split.mixed:
        return groups(w, split, group, w.binary("and", warp_index(w), GROUP_WARPS - 1))
    return [
        Arm(partial(within, w, group, first // GROUP_WARPS, end // GROUP_WARPS), budget)
        for first, end, budget in split.runs()
    ]


def warp_equality(w, split):
    warp = warp_index(w)
    return [Arm(partial(w.compare, "eq", warp, i), b) for i, b in enumerate(split.budgets)]


def warp_range(w, split):
    return ranges(w, split, warp_index(w))


def arithmetic_before(w, split):
    shifted = w.binary("add", w.special("tid.x"), 3 * WARP_THREADS)
    return ranges(w, split, w.from_lane_0(w.binary("udiv", shifted, WARP_THREADS)), offset=3)


def arithmetic_after(w, split):
    warp = w.binary("sdiv", w.from_lane_0(w.special("tid.x")), WARP_THREADS)
    return ranges(w, split, w.binary("sub", warp, GROUP_WARPS), offset=-GROUP_WARPS)


def raw_x(w, split):
    return ranges(w, split, w.special("tid.x"), scale=WARP_THREADS, test=within)


def y_is_warp(w, split):
    return ranges(w, split, w.special("tid.y"))


def y_is_warpgroup(w, split):
    return groups(w, split, w.special("tid.y"), w.binary("lshr", w.special("tid.x"), 5))


def z_is_warpgroup(w, split):
    return groups(w, split, w.special("tid.z"), w.special("tid.y"))


def linear_id(w, split):
    thread = w.special("tid.z")
    for axis in "yx":
        scaled = w.binary("mul", thread, w.special("ntid." + axis))
        thread = w.binary("add", scaled, w.special("tid." + axis))
    return ranges(w, split, w.from_lane_0(w.binary("udiv", thread, WARP_THREADS)))


def roles_of(split):
    return list(dict.fromkeys(split.budgets))


def enum_and_flags(w, split):
    warp, roles = warp_index(w), roles_of(split)
    role = len(roles)
    for _, end, budget in reversed(split.runs()):
        role = w.select(w.compare("ult", warp, end), roles.index(budget), role)
    flags = [w.select(w.compare("eq", role, i), 1, 0) for i in range(len(roles))]
    return [Arm(partial(w.compare, "ne", flags[i], 0), b) for i, b in enumerate(roles)]


def nibble_table(w, split):
    # Sixteen nibbles are too few for the warps of five warpgroups.
    unit = 1 if split.warps <= 16 else GROUP_WARPS
    assert unit == 1 or not split.mixed
    roles = roles_of(split)
    table = sum(roles.index(budget) << 4 * i for i, budget in enumerate(split.budgets[::unit]))
    distance = w.binary("shl", w.binary("udiv", warp_index(w), unit), 2)
    role = w.binary("and", w.shift_table(table, distance), 15)
    return [Arm(partial(w.compare, "eq", role, i), b) for i, b in enumerate(roles)]


# Layouts


@contextmanager
def when(w, condition, after=None):
    """Write an if. Its body goes on to `after`, or else to the code that follows."""
    body, rest = w.new_label(), w.new_label()
    w.branch(condition, body, rest)
    w.place(body)
    yield
    w.jump(after or rest)
    w.place(rest)


def play_role(w, split, budget):
    if budget:
        w.request(split.direction(budget), budget)
    w.work(budget or 0)


def chain(w, arms, play, open_else=False):
    end = w.new_label()
    for arm in arms[:-1] if open_else else arms:
        with when(w, arm.test(), after=end):
            play(arm.budget)
    if open_else:
        play(arms[-1].budget)
    w.jump(end)
    w.place(end)


def if_else(w, split, select, open_else=True):
    chain(w, select(w, split), partial(play_role, w, split), open_else)


def successive_ifs(w, split, select):
    for arm in select(w, split):
        with when(w, arm.test()):
            play_role(w, split, arm.budget)


def elected_release(w, split, select):
    # Elected once: at a second elect.sync, the other lanes would wait for the one that releases.
    elected = w.elect()

    def joined(arm):
        if arm.budget and split.direction(arm.budget) == "dec":
            return Arm(lambda: w.binary("and", arm.test(), elected), arm.budget)
        return arm

    chain(w, [joined(arm) for arm in select(w, split)], partial(play_role, w, split))


def by_cluster_rank(w, split, select):
    end = w.new_label()
    with when(w, w.compare("eq", w.special("cluster_ctarank"), 0), after=end):
        if_else(w, split, select)
    if_else(w, split, lambda w, split: select(w, split)[::-1])
    w.jump(end)
    w.place(end)


def after_early_exit(w, split, select):
    with when(w, w.compare("ult", w.special("ctaid.x"), 100)):
        w.barrier(0)
        if_else(w, split, select)


def second_dispatch(w, split, select):
    def request(budget):
        if budget:
            w.request(split.direction(budget), budget)

    arms = select(w, split)
    chain(w, arms, request, open_else=True)
    w.barrier(0)
    chain(w, arms, lambda budget: w.work(budget or 0))


def predicated(w, split, select):
    arms = select(w, split)
    for arm in arms:
        if arm.budget:
            w.request(split.direction(arm.budget), arm.budget, arm.test())
    chain(w, arms, lambda budget: w.work(budget or 0))


def roles_in_functions(w, split, select):
    chain(w, select(w, split), lambda budget: w.call(lambda f: play_role(f, split, budget)))


def dispatch_in_function(w, split, select):
    w.call(lambda f: roles_in_functions(f, split, select))


def jump_table(w, split, _):
    labels = {budget: w.new_label() for budget in roles_of(split)}
    end = w.new_label()
    w.switch(warp_index(w), [labels[budget] for budget in split.budgets], end)
    for budget, label in labels.items():
        w.place(label)
        play_role(w, split, budget)
        w.jump(end)
    w.place(end)


def phases(w, split, select):
    """Triton's scheme. Idle workers hold the least, and the first warpgroup posts their orders."""
    workers = split.budgets[GROUP_WARPS:]
    orders = list(dict.fromkeys(workers))
    spare = min(split.largest, split.pool - MIN_COUNT * len(workers) // POOLS)
    idle, stop, end = w.new_label(), w.new_label(), w.new_label()

    def run_phase(resting, budget):
        budget = budget or resting
        there, back = ("inc", "dec") if budget >= resting else ("dec", "inc")
        w.request(there, budget)
        w.barrier(1)
        w.work(budget)
        w.barrier(1)
        w.request(back, resting)

    def post(values):
        for offset in range(0, len(values), GROUP_WARPS):
            w.post(offset, values[offset : offset + GROUP_WARPS])
        w.barrier(1)

    warp = warp_index(w)
    with when(w, w.compare("ult", warp, GROUP_WARPS), after=end):
        w.request("inc", spare)
        post([orders.index(budget) for budget in workers])
        first_group = select(w, split)[: len(set(split.budgets[:GROUP_WARPS]))]
        chain(w, first_group, partial(run_phase, spare), open_else=True)
        post([len(orders)] * len(workers))

    w.request("dec", MIN_COUNT)
    w.jump(idle)
    w.place(idle)
    w.barrier(1)
    labels = [w.new_label() for _ in orders]
    w.switch(w.collect(w.binary("sub", warp, GROUP_WARPS)), [*labels, stop], stop)
    for budget, label in zip(orders, labels, strict=True):
        w.place(label)
        run_phase(MIN_COUNT, budget)
        w.jump(idle)
    w.place(stop)
    w.jump(end)
    w.place(end)


class Shape(NamedTuple):
    select: Callable = warp_range
    layout: Callable = if_else
    inner_axes: tuple[int, ...] = ()  # the block's size, less its last axis

    def block(self, threads):
        for size in self.inner_axes:
            threads //= size
        return (*self.inner_axes, threads)


SHAPES = {
    "warpgroup_equality": Shape(warpgroup_equality),
    "warpgroup_range": Shape(warpgroup_range),
    "warp_equality": Shape(warp_equality),
    "warp_range": Shape(warp_range),
    "arithmetic_before": Shape(arithmetic_before),
    "arithmetic_after": Shape(arithmetic_after),
    "raw_x": Shape(raw_x),
    "y_is_warp": Shape(y_is_warp, inner_axes=(WARP_THREADS,)),
    "y_is_warpgroup": Shape(y_is_warpgroup, inner_axes=(GROUP_THREADS,)),
    "z_is_warpgroup": Shape(z_is_warpgroup, inner_axes=(WARP_THREADS, GROUP_WARPS)),
    "linear_1d": Shape(linear_id),
    "linear_2d": Shape(linear_id, inner_axes=(16,)),
    "linear_3d": Shape(linear_id, inner_axes=(8, 8)),
    "enum_and_flags": Shape(enum_and_flags),
    "nibble_table": Shape(nibble_table),
    "closed_else": Shape(layout=partial(if_else, open_else=False)),
    "successive_ifs": Shape(layout=successive_ifs),
    "successive_flags": Shape(enum_and_flags, successive_ifs),
    "elected_release": Shape(layout=elected_release),
    "cluster_rank": Shape(warpgroup_equality, by_cluster_rank),
    "early_exit": Shape(layout=after_early_exit),
    "second_dispatch": Shape(layout=second_dispatch),
    "predicated": Shape(layout=predicated),
    "predicated_3d": Shape(linear_id, predicated, inner_axes=(8, 8)),
    "roles_in_functions": Shape(layout=roles_in_functions),
    "dispatch_in_function": Shape(layout=dispatch_in_function),
    "jump_table": Shape(layout=jump_table),
    "phases": Shape(warpgroup_equality, phases),
}
