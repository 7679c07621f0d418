"""The manual's pages, and the examples in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text(encoding="utf-8")
    for pattern in ("README.md", "docs/*.md", "hardware/*.md")
    for path in sorted(ROOT.glob(pattern))
}

_FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    return [code for language, code in _FENCED.findall(PAGES[page]) if language in languages]


def prose(page):
    return _FENCED.sub("", PAGES[page])


def commands(page):
    """The lines that call one of our commands, as words."""
    lines = (line for block in blocks(page, "", "sh") for line in block.splitlines())
    return [
        shlex.split(line.removeprefix("python -m "), comments=True)
        for line in lines
        if re.match(r"(python -m )?(harness|robotroller|devbox) ", line)
    ]
