"""Show a repair's diff as HTML. It holds the fix, so only the instructor's pages may use this."""

import re
from collections.abc import Iterator
from itertools import groupby

from guesskit.reports.markup import escape

_HUNK = re.compile(r"@@ -(\d+)")
_TAGS = {"+": "ins", "-": "del"}
_CONTEXT = 5  # A long run of unchanged lines keeps this many at each end.
_GAP = "<small>…\n</small>"


def diff_html(diff: str) -> str:
    """Return a unified diff with an element for each line. The student's lines have numbers."""
    parts = []
    for is_unchanged, run in groupby(_elements(diff), lambda html: html.startswith("<span")):
        lines = list(run)
        if is_unchanged and len(lines) > 2 * _CONTEXT + 1:
            lines[_CONTEXT:-_CONTEXT] = [_GAP]
        parts += lines
    return f'<pre class="diff">{"".join(parts).removeprefix(_GAP)}</pre>'


def _elements(diff: str) -> Iterator[str]:
    number = 1
    for line in diff.rstrip("\n").split("\n"):
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
            yield _GAP
        else:
            tag = _TAGS.get(line[:1], "span")
            label = "" if tag == "ins" else f' data-line="{number}"'
            yield f"<{tag}{label}>{escape(line)}\n</{tag}>"
            number += tag != "ins"
