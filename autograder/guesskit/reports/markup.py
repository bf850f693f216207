"""Make untrusted text harmless to show, as plain text or as HTML.

It cannot move a cursor or reorder what is around it. All that a fragment shows goes through here.
"""

import html
import re

# Controls but newline and tab, line separators, bidi marks, and lone surrogates (unencodable).
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)

_CODE = re.compile(r"`([^`\n]+)`")
_FENCED = re.compile(r"^```\w*\n(.*?)\n```[ \t]*$", re.DOTALL | re.MULTILINE)
_OUTLINE = re.compile(r"\n(?:[ \t]|[-*] |\d+[.)] )")


def printable(text: str) -> str:
    """Escape control and text-direction characters, as in `\\x1b`. Keep newlines and tabs."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    """For a name, which must not start a line of its own."""
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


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
