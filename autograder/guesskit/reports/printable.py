"""Make untrusted text harmless to show: it cannot move a cursor or reorder what is around it."""

import re

# Controls but newline and tab, line separators, bidi marks, and lone surrogates (unencodable).
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """The text with each such character spelt out, as in `\\x1b`. Newlines and tabs stay."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    """For a name, which must not start a line of its own."""
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")
