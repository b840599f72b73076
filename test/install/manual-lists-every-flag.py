# RUN: %python %s
import re

from installed import install, run

prefix = install()
pages = {}
for page in (prefix / "share/man/man1").iterdir():
    run("mandoc", "-Tlint", "-Werror", page)
    text = re.sub(".\b", "", run("mandoc", "-Tascii", "-Owidth=200", page))
    pages[page.stem] = " ".join(text.split())

entries = re.findall(r"^  (?:regpool|-).*", run(prefix / "bin/regpool", "--help"), re.MULTILINE)
assert len(entries) > 20
for entry in entries:
    assert " ".join(entry.split()) in pages["regpool"], entry
assert "REGPOOL_LOG" in pages["regpool-ptxas"]
