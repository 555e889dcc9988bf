"""The manual's pages, and the code that they show."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, *languages):
    """The language and the text of each code block in those languages, in order."""
    found = _BLOCK.findall(page.read_text(encoding="utf-8"))
    return [(language, text) for language, text in found if language in languages]


def prose(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def shell_lines(text):
    """The words of each line, without its comment or where its output goes."""
    lines = text.replace("\\\n", " ").splitlines()
    words = (shlex.split(line.partition(" > ")[0], comments=True) for line in lines)
    return [each for each in words if each]


def commands(page):
    """The arguments of each `curriculab` line in the page's shell blocks."""
    lines = (words for _, text in blocks(page, "sh") for words in shell_lines(text))
    return [words[1:] for words in lines if words[0] == "curriculab"]
