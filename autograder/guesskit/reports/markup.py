"""Make text from students, markers and course authors safe to show, as plain text or as HTML.

Only a little Markdown is rendered: code in backticks, fenced code and lists. HTML, links and
emphasis stay text, so `<b>`, `a*b*c` and `__init__` appear as they were typed.
"""

import html
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

# These characters can move a cursor or reorder the text around them, or cannot be encoded.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """Spell out control and text-direction characters, as in `\\x1b`. Keep newlines and tabs."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    """Spell out all control characters, even newlines, so that a name stays on one line."""
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def escape(text: str) -> str:
    return html.escape(printable(text))


@lru_cache(maxsize=4096)  # The same few sentences appear on every student's page.
def inline(text: str) -> str:
    """Return a sentence as HTML, with the text between backticks shown as code."""
    return str(_markdown().renderInline(printable(text)))


@lru_cache(maxsize=4096)
def paragraphs(text: str) -> str:
    """Return prose as HTML. Its line breaks and indentation are kept."""
    body = _markdown().render(printable(text))
    return f'<div class="gk-prose">{body}</div>' if body else ""


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # Commands that only print text need not wait for this.

    return MarkdownIt("zero").enable(["backticks", "fence", "list"])
