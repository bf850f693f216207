"""Turn a file's bytes into text, whichever encoding it was saved in."""

from contextlib import suppress

# Each further candidate is one more way to misread a short Windows-1252 file.
_FILE_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", "cp1252", "cp1251", "cp932"),
]
_ZIP_NAME_ENCODINGS = ["ascii", "utf-8", "cp850", "cp866", "cp932", "gb18030"]


def decode(data: bytes) -> str:
    """Return a file's text, with every line ending turned into a newline."""
    text = data.decode(detect_encoding(data), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def detect_encoding(data: bytes, candidates: list[str] = _FILE_ENCODINGS) -> str:
    """Return the encoding that a file is most likely in. ASCII and binary data count as UTF-8."""
    # UTF-8 does without chardet, which takes 0.1 s to load, and is too old for this call in Colab.
    if b"\0" not in data:  # Text with zero bytes may be UTF-16.
        with suppress(UnicodeDecodeError):
            return "utf-8-sig" if data.decode().startswith("\ufeff") else "utf-8"
    import chardet

    found = chardet.detect(
        data, include_encodings=candidates, max_bytes=len(data) + 1, compat_names=False
    )
    return "utf-8" if found["encoding"] in (None, "ascii") else str(found["encoding"])


def detect_zip_name_encoding(names: bytes) -> str:
    """Return the code page in which Windows most likely wrote the file names of a zip."""
    return detect_encoding(names, _ZIP_NAME_ENCODINGS)
