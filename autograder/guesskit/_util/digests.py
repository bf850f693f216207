"""Compute the SHA-256 digests that identify texts and files.

Gradebooks and packs store these digests, so their values must never change.
"""

import hashlib
from pathlib import Path


def digest(content: str | bytes | Path, length: int = 32) -> str:
    """Return the first `length` hexadecimal digits of the content's SHA-256 digest.

    A text is hashed as UTF-8, lone surrogates included. A path stands for the bytes in its file.
    """
    if isinstance(content, Path):
        with content.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:length]
    if isinstance(content, str):
        content = content.encode(errors="surrogatepass")
    return hashlib.sha256(content).hexdigest()[:length]
