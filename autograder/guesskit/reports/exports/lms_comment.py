"""Write guesskit's comment for an LMS, and tell it apart from what a teacher wrote in the same box.

Moodle gives a comment back without its HTML, so the comment is marked in plain text. It begins with
"Your result for", and ends with a checksum such as "[guesskit 1a2b3c]". If the checksum no longer
fits, a teacher has written inside the comment, and only our own lines are taken out of it.
"""

import html
import re
from collections.abc import Sequence

from guesskit._util.digests import digest
from guesskit.reports.markup import printable

_START = "Your result for"
_NUMBER = r"\d+(?:[.,]\d+)*"
_POINTS = rf"(?:1 point|{_NUMBER} points)"
_LABEL = rf"{_START} [^\n]{{1,200}}?: (?:{_NUMBER} of {_POINTS}|No score yet|Excused)"
_MARKED = re.compile(rf"(?s){_START}(?P<text>(?:(?!{_LABEL}).)*?)\[guesskit\s(?P<sum>\w{{6}})\]")
# Earlier releases wrote no checksum, so such a comment is taken to go on until the next one.
_UNMARKED = re.compile(rf"(?s){_LABEL}(?:(?!{_LABEL}).)*")
# An earlier comment of ours may have these lines, even if the new comment has none like them.
_USUAL_LINES = (
    _LABEL,
    rf"(?:It is )?{_NUMBER} days? late, which costs {_POINTS}(?: \([^()]*\))?\.",
    rf"It uses {_NUMBER} free late days?\.",
    rf"This part's share of the late penalty is {_POINTS}\.",
    rf"The checks gave {_POINTS}\. Your instructor changed the score\.",
    r"Your instructor set this score\.",
)
_ANY_SCORE = rf"\b[A-Za-z_][\w-]{{0,99}}: {_NUMBER} of {_POINTS}"
_GAP = "\0"  # This marks where our text was removed, until the HTML around it has been cleaned up.


def comment_text(lines: Sequence[str]) -> str:
    """Return our comment as plain text. The first of the `lines` begins with the work's title."""
    text = printable("\n".join(lines))
    return f"{_START} {text}\n[guesskit {_checksum(text)}]"


def comment_html(lines: Sequence[str]) -> str:
    """Return our comment as a paragraph of HTML."""
    return as_paragraph(comment_text(lines))


def as_paragraph(text: str) -> str:
    """Return plain text as HTML. It is in ASCII, so that it suits a file in any encoding.

    Quotes are not escaped, because Moodle's worksheet would not turn `&#x27;` back. The space
    before each line break keeps the lines apart when Moodle strips the tags.
    """
    escaped = html.escape(text, quote=False).replace("\n", " <br>")
    return f"<p>{escaped}</p>".encode("ascii", "xmlcharrefreplace").decode()


def has_our_comment(text: str) -> bool:
    return bool(_MARKED.search(text) or re.search(_LABEL, text))


def our_comments(text: str) -> str:
    """Return the comments in a plain text that have our checksum, with any edits inside them."""
    return "\n".join(match[0] for match in _MARKED.finditer(text))


def is_as_uploaded(text: str) -> bool:
    """Return whether a cell has our comment with its HTML, which Moodle would have stripped."""
    return bool(re.search(rf"<p>{_LABEL}", text))


def is_up_to_date(text: str, lines: Sequence[str]) -> bool:
    """Return whether a comment box has exactly one comment of ours, written from these lines."""
    ours = printable("\n".join(lines))
    if len(re.findall(_LABEL, text)) > len(re.findall(_LABEL, f"{_START} {ours}")):
        return False
    if marked := _MARKED.search(text):
        return marked["sum"] == _checksum(ours)
    return _without_spaces(_START + ours) in _without_spaces(text)


def others_words(text: str, lines: Sequence[str], is_html: bool = False) -> str:
    """Return what is in a comment box besides our comments. `lines` are those of the new comment.

    If a piece of text may be either ours or a teacher's, it is kept.
    """
    own = [html.escape(line, quote=False) if is_html else line for line in map(printable, lines)]

    def from_marked(match: re.Match[str]) -> str:
        inside = match["text"]
        plain = html.unescape(re.sub(r"<[^<>]*>", "", inside)) if is_html else inside
        is_edited = _checksum(plain) != match["sum"]
        return (_without_lines(_START + inside, own) if is_edited else "") + _GAP

    text = _MARKED.sub(from_marked, _with_quotes(text))
    text = _UNMARKED.sub(lambda match: _without_lines(match[0], own), text)
    if is_html:
        text = re.sub(rf"(?:{_GAP}(?:\s|&nbsp;|<br ?/?>)*)+", _GAP, text)
        text = re.sub(rf"<p\b[^<>]*>{_GAP}</p>", "", text)
        text = re.sub(rf"(?:\s|<br ?/?>)*{_GAP}(?=</p>)|(?:(?<=>)|^){_GAP}", "", text)
    return re.sub(rf"(?:{_GAP}\s*)+", " ", text).strip()


def _without_lines(text: str, lines: Sequence[str]) -> str:
    """Take our lines out of a text, whatever the numbers in them were at the time."""
    # Moodle's editor may have turned a code such as `&#235;` into its letter, so all such codes are
    # decoded before the lines are compared.
    text = re.sub(r"&#(?:1[6-9]\d|[2-9]\d\d|\d{4,6});", lambda code: html.unescape(code[0]), text)
    words = (re.split(r"\d+(?:\.\d+)?", line.strip()) for line in lines[1:] if line.strip())
    alike = [_NUMBER.join(map(re.escape, parts)) for parts in words]
    alike = [re.sub(rf"{re.escape(_NUMBER)}\\ points?", lambda _: _POINTS, one) for one in alike]
    # The longest line goes first, because `hint: 1 of 2 points` is a part of `get_hint: ...`.
    for pattern in (*_USUAL_LINES, *sorted(alike or [_ANY_SCORE], key=len, reverse=True)):
        text = re.sub(pattern, _GAP, text)
    return text


def _checksum(text: str) -> str:
    return digest(_without_spaces(text), 6)


def _without_spaces(text: str) -> str:
    return "".join(_with_quotes(text).split())


def _with_quotes(text: str) -> str:
    """Turn back the escaped apostrophes that Moodle leaves in a worksheet."""
    return re.sub(r"&#(?:x27|0?39);", "'", text)
