"""Turn a file's bytes into text, whichever encoding it was saved in.

chardet takes 0.1 s to load, and Colab's release of it is too old for our call. So whatever runs
inside a notebook names the encoding, or uses `decode_python`.
"""

from contextlib import suppress
from importlib.util import decode_source

# Each further candidate is one more way to misread a short Windows-1252 file.
_FILE_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", "cp1252", "cp1251", "cp932"),
]
_ZIP_NAME_ENCODINGS = ["ascii", "utf-8", "cp850", "cp866", "cp932", "gb18030"]
_SURE = (
    0.75  # chardet gives Unicode 0.8 or more, and a list of names in a code page about 0.2 or less.
)


def decode(data: bytes, encoding: str | None = None) -> str:
    """Return a file's text, with newlines as line endings. Detect the encoding if none is given."""
    text = data.decode(encoding or detect_encoding(data), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode_python(data: bytes) -> str:
    """Return a module's source as Python reads it. If Python could not, detect the encoding."""
    with suppress(SyntaxError, UnicodeDecodeError):
        if "\0" not in (source := decode_source(data)):
            return source
    return decode(data)


def detect_encoding(data: bytes, candidates: list[str] = _FILE_ENCODINGS) -> str:
    """Return the encoding that a file is most likely in. ASCII and binary data count as UTF-8."""
    return guess_encoding(data, candidates)[0]


def guess_encoding(data: bytes, candidates: list[str] = _FILE_ENCODINGS) -> tuple[str, bool]:
    """Return the encoding that a file is most likely in, and whether chardet is sure of it."""
    import chardet

    found = chardet.detect(
        data, include_encodings=candidates, max_bytes=len(data) + 1, compat_names=False
    )
    # chardet takes ASCII with a control character, such as a form feed, for Windows-1252.
    if found["encoding"] in ("ascii", "cp1252") and data.isascii():
        return "utf-8", True
    return found["encoding"] or "utf-8", found["confidence"] >= _SURE


def detect_zip_name_encoding(names: bytes) -> str:
    """Return the code page in which Windows most likely wrote the file names of a zip."""
    return detect_encoding(names, _ZIP_NAME_ENCODINGS) if names else "utf-8"
