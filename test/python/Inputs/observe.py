"""What the tests look at: warnings, exceptions and machine code."""

import contextlib
import re
import subprocess
import tempfile
import warnings
from pathlib import Path

from regpool import RegpoolError, RegpoolWarning

CASES = Path(__file__).parents[2] / "cases" / "Inputs"


@contextlib.contextmanager
def warns(*codes):
    """The block gives regpool's warnings with just these codes. Yields their list."""
    ours = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield ours
    ours += [each for each in caught if each.category is RegpoolWarning]
    given = sorted(each.message.detail.code for each in ours)
    assert given == sorted(codes), (codes, [str(each.message) for each in ours])


@contextlib.contextmanager
def raises(*texts, kind=RegpoolError):
    try:
        yield
    except kind as error:
        assert all(text in str(error) for text in texts), (texts, str(error))
    else:
        raise AssertionError(f"nothing raised {texts}")


def requests_in(binary):
    """The counts of the USETMAXREG instructions, by NVIDIA's own disassembler."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(binary)
        file.flush()
        sass = subprocess.check_output(["cuobjdump", "-sass", file.name], text=True)
    assert "EXIT" in sass
    return sorted(int(count, 16) for count in re.findall(r"USETMAXREG.*0x(\w+) ;", sass))
