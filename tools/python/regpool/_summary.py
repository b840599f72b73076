"""The account of all kernels that ends a run."""

from collections.abc import Sequence

from regpool._hook import Sighting
from regpool._results import count_of

_LONGEST_NAME = 60


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _row(sighting: Sighting) -> tuple[str, ...]:
    kernel = sighting.kernel
    is_long = len(kernel.name) > _LONGEST_NAME
    name = kernel.name[: _LONGEST_NAME - 3] + "..." if is_long else kernel.name
    cells = name, sighting.hook.language.title, kernel.target or "", kernel.status, sighting.place
    return tuple(map(_printable, cells))


def summarise(sightings: Sequence[Sighting], refusals: Sequence[str]) -> list[str]:
    kernels = [each.kernel for each in sightings]
    totals = [
        count_of(len(kernels), "kernel"),
        f"{sum(each.sites > 0 for each in kernels)} with register requests",
        f"{sum(bool(each.lost) for each in kernels)} lost them",
        f"{sum(bool(each.edits) for each in kernels)} repaired",
    ]
    rows = list(map(_row, sightings))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return [f"regpool: {', '.join(totals)}", *table, *(f"  {each}" for each in refusals)]
