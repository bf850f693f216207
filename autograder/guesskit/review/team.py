"""The markers: each has a name, a secret token, and a share of the work."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from guesskit.errors import GuesskitError
from guesskit.gradebook.store import Gradebook
from guesskit.grading.folder import marker as user_name


@dataclass(frozen=True)
class Marker:
    name: str
    token: str
    share: int = 1  # against the others'; with 0, they only look on or help


def team_of(book: Gradebook, wanted: Sequence[str], new_links: bool = False) -> list[Marker]:
    """`wanted` has NAME or NAME:SHARE. Without it, the last team. A name keeps its token."""
    with book.writing():
        old = [Marker(**marker) for marker in book.fact("markers", [])]
        shares = _shares(wanted) or {m.name: m.share for m in old} or {user_name() or "marker": 1}
        tokens = {} if new_links else {marker.name: marker.token for marker in old}
        team = [
            Marker(name, tokens.get(name) or secrets.token_urlsafe(24), share)
            for name, share in shares.items()
        ]
        book.set_fact("markers", [asdict(marker) for marker in team])
    return team


def owner(team: Sequence[Marker], work: str) -> str:
    """Whose share it is in. That does not change as other work is marked, or comes in."""
    place = int(hashlib.sha256(work.encode()).hexdigest()[:8], 16) % sum(m.share for m in team)
    for marker in team:
        if (place := place - marker.share) < 0:
            break
    return marker.name


def _shares(wanted: Sequence[str]) -> dict[str, int]:
    shares: dict[str, int] = {}
    for text in wanted:
        match = re.fullmatch(r"\s*([^:]*[^:\s])\s*(?::\s*([0-9]{1,4}))?", text)
        if not match:
            raise GuesskitError(f"`{text}` is no marker. Write NAME, or NAME:2 for a double share.")
        if match[1] in shares:
            raise GuesskitError(f"Two markers are called `{match[1]}`. Give each their own name.")
        shares[match[1]] = int(match[2] or 1)
    if shares and not any(shares.values()):
        raise GuesskitError("Give one of the markers a share above 0.")
    return shares
