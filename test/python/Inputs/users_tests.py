"""A user's tests, for pytest."""

import contextlib

import regpool
from cute_kernels import build


def test_kept():
    build(ctas=1)


def test_lost():
    build()


def test_lost_in_an_autotuner():
    with contextlib.suppress(Exception):
        build()


def test_repaired():
    with regpool.cute.enable("fix"):
        build()
