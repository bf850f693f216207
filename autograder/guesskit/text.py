"""Text as people save it."""

import re
from contextlib import suppress

# Each further candidate is one more way to misread a short Windows-1252 file.
_CANDIDATES = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", "cp1252", "cp1251", "cp932"),
]
# A byte order mark, or control characters: UTF-16 and UTF-32 can be valid UTF-8 by chance.
_NOT_PLAIN = re.compile("[\0-\x08\x0e-\x1f\ufeff]")


def encoding_of(data: bytes) -> str:
    """The encoding that a text file is most likely in. ASCII, or no text at all, is UTF-8."""
    with suppress(UnicodeDecodeError):
        if not _NOT_PLAIN.search(data.decode("utf-8")):
            return "utf-8"
    import chardet  # late: it is slow to start, and most files never get here

    found = chardet.detect(
        data, include_encodings=_CANDIDATES, max_bytes=len(data) + 1, compat_names=False
    )
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])


def decode(data: bytes) -> str:
    """A file's text, with every line ending as a newline."""
    text = data.decode(encoding_of(data), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
