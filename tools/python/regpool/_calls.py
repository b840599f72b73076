"""check, fix and tune."""

import ctypes
import os
from pathlib import Path
from typing import Literal

from regpool import _library
from regpool._announce import announce, warn_of
from regpool._results import Repair, Report
from regpool._toolkit import find_ptxas

Source = str | bytes | bytearray | os.PathLike[str]
Ptxas = str | os.PathLike[str] | Literal[False] | None

# An ELF file, a fatbin and an archive.
_BINARY_MAGICS = (b"\x7fELF", b"\x50\xed\x55\xba", b"!<arch>\n")


def _read(source: Source, name: str | None) -> tuple[str, bytes]:
    if isinstance(source, os.PathLike):
        return name or os.fspath(source), Path(source).read_bytes()
    if isinstance(source, (bytes, bytearray)):
        return name or "<bytes>", bytes(source)
    if not isinstance(source, str):
        raise TypeError(f"expected str, bytes or a path, not {type(source).__name__}")
    if "\n" not in source and os.path.isfile(source):
        raise ValueError(f"a str is read as PTX; for the file, pass pathlib.Path({source!r})")
    return name or "<ptx>", _library.encode(source)


def _choose(ptxas: Ptxas) -> str | None:
    if ptxas is False:
        return _library.NO_PTXAS
    return find_ptxas() if ptxas is None else os.fspath(ptxas)


def check(
    source: Source,
    *,
    cubin: Source | None = None,
    name: str | None = None,
    ptxas: Ptxas = None,
    **options: object,
) -> Report:
    """Report on PTX or machine code. Each finding, even an error, is also a warning.

    `cubin` is what the PTX was assembled to, and takes the place of a run of ptxas. `ptxas=False`
    relies on the analysis alone. The options are the tool's, as in `threads=384, werror=True`.
    """
    name, data = _read(source, name)
    spelled = _library.spell_options(options)
    if cubin is not None:
        result = _library.on_cubin(name, _read(cubin, None)[1], data, spelled)
    elif data.startswith(_BINARY_MAGICS):
        result = _library.on_binary(name, data, spelled)
    else:
        result = _library.on_ptx("check_ptx", name, data, spelled, _choose(ptxas))
    warn_of(result, spelled)
    return Report(result.kernels)


def fix(ptx: Source, *, name: str | None = None, ptxas: Ptxas = None, **options: object) -> Repair:
    """Repair PTX, with a warning for each edit. Raises RegpoolError if an error remains."""
    name, data = _read(ptx, name)
    spelled = _library.spell_options(options)
    result = _library.on_ptx("fix_ptx", name, data, spelled, _choose(ptxas))
    announce(result, spelled)
    return result


def tune(
    ptx: Source,
    *,
    bench: str | None = None,
    jobs: int = 0,
    runs: int = 0,
    rounds: int = 0,
    name: str | None = None,
    ptxas: Ptxas = None,
    **options: object,
) -> Repair:
    """As `fix`, but first search each kernel's legal splits for the one that spills least.

    `bench` is a shell command that times the cubin at $REGPOOL_CUBIN. 0 is each number's default.
    """
    name, data = _read(ptx, name)
    tuning = _library.CTuning(
        size=ctypes.sizeof(_library.CTuning),
        jobs=_library.c_number("jobs", jobs),
        runs=_library.c_number("runs", runs),
        bench=_library.c_string(bench),
        rounds=_library.c_number("rounds", rounds),
    )
    spelled = _library.spell_options(options)
    result = _library.on_ptx("tune_ptx", name, data, spelled, _choose(ptxas), tuning)
    announce(result, spelled)
    return result


def version() -> str:
    """The C library's version, such as "0.1.0"."""
    return _library.decode(_library.function("version")())
