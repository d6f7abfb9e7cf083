"""The code blocks of a page of the manual."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]


class Block(NamedTuple):
    language: str
    code: str
    file: str  # named by a comment on its first line, if it belongs in one


def blocks_of(page):
    found = re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)
    named = [(language, code, re.match(r"\{?# (\S+/\S+)", code)) for language, code in found]
    return [Block(language, code, file[1] if file else "") for language, code, file in named]


def run_page(page, **names):
    """Run its Python in order, and return the names that it defined."""
    for block in blocks_of(page):
        if block.language == "python":
            exec(compile(block.code, page, "exec"), names)
    return names
