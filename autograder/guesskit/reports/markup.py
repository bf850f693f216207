"""Untrusted text as HTML. Everything that a fragment shows goes through here."""

import html
import re

from guesskit.reports.printable import printable

_CODE = re.compile(r"`([^`\n]+)`")
_FENCED = re.compile(r"^```\w*\n(.*?)\n```[ \t]*$", re.DOTALL | re.MULTILINE)
_OUTLINE = re.compile(r"\n(?:[ \t]|[-*] |\d+[.)] )")


def escape(text: str) -> str:
    return html.escape(printable(text))


def inline(text: str) -> str:
    """A sentence, with what stands in `backticks` as code."""
    return _CODE.sub(r"<code>\1</code>", escape(text))


def paragraphs(text: str) -> str:
    """Prose. Fenced code, and the lines of a list or an indented outline, keep their layout."""
    blocks = []
    for index, part in enumerate(_FENCED.split(text)):
        if index % 2:
            blocks.append(f"<pre>{escape(part)}</pre>")
            continue
        for paragraph in filter(str.strip, part.split("\n\n")):
            body = inline(paragraph.strip("\n"))
            if _OUTLINE.search("\n" + paragraph):
                body = re.sub(r"(?m)^ +", lambda indent: "&ensp;" * len(indent[0]), body)
                body = body.replace("\n", "<br>")
            blocks.append(f"<p>{body}</p>")
    return "".join(blocks)
