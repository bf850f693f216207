"""Text as people save it."""

from contextlib import suppress

# Each further candidate is one more way to misread a short Windows-1252 file.
_CANDIDATES = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", "cp1252", "cp1251", "cp932"),
]
_OF_NAMES = ["ascii", "utf-8", "cp850", "cp866", "cp932", "gb18030"]  # Windows's, for zips


def detect_encoding(data: bytes, candidates: list[str] = _CANDIDATES) -> str:
    """The encoding that a text file is most likely in. ASCII, or no text at all, is UTF-8."""
    if b"\0" not in data:  # or it may be UTF-16
        with suppress(UnicodeDecodeError):
            return "utf-8-sig" if data.decode().startswith("\ufeff") else "utf-8"
    import chardet  # late: a lesson in Colab has only a release that takes no candidates

    found = chardet.detect(
        data, include_encodings=candidates, max_bytes=len(data) + 1, compat_names=False
    )
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])


def detect_zip_name_encoding(names: bytes) -> str:
    return detect_encoding(names, _OF_NAMES) if names else "utf-8"


def decode(data: bytes) -> str:
    """A file's text, with every line ending as a newline."""
    text = data.decode(detect_encoding(data), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
