# RUN: %python %s %root
"""Each link of the manual, and each script that it tells the reader to run, exists."""

import os
import re
import sys
from pathlib import Path

root = Path(sys.argv[1])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


broken = []
for page in [root / "README.md", *root.glob("docs/*.md")]:
    text = page.read_text()
    for path, anchor in re.findall(r"\]\(([^)#]*)(?:#([^)]*))?\)", text):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.name}: {path}#{anchor}")
    for script in re.findall(r"^ *((?:tools|test|\.ci)/[\w/-]+)(?: |$)", text, re.MULTILINE):
        if not os.access(root / script, os.X_OK):
            broken.append(f"{page.name}: {script}")
    if page.name != "README.md" and f"docs/{page.name}" not in (root / "README.md").read_text():
        broken.append(f"README.md does not list {page.name}")
sys.exit("\n".join(broken) or None)
