"""Find the LMS and the course in an address, get the user's token, and make a client."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from getpass import getpass
from importlib import import_module
from urllib.parse import parse_qs, urlsplit

import keyring
from keyring.errors import KeyringError

from guesskit._util.errors import GuesskitError
from guesskit.integrations.online.client import LmsClient
from guesskit.integrations.online.memory import CourseLink
from guesskit.integrations.online.session import SiteSession, is_loopback

TOKEN_VARIABLE = "GUESSKIT_TOKEN"
KEYRING_SERVICE = "guesskit"
_EXAMPLES = "https://SITE/courses/123 for Canvas, or https://SITE/course/view.php?id=123 for Moodle"


def read_address(address: str) -> CourseLink:
    """Return the course whose page is at this address.

    An error never quotes the address, because it may contain a password or a token.
    """
    unclear = GuesskitError(f"Give --from the address of the course's page: {_EXAMPLES}.")
    address = address.strip()
    try:
        parts = urlsplit(address if "://" in address else f"https://{address}")
        if not parts.hostname or parts.username or parts.password or parts.port == 0:
            raise unclear
    except ValueError:
        raise unclear from None
    origin, number = (
        f"{parts.scheme}://{parts.netloc.lower()}",
        parse_qs(parts.query).get("id", [""]),
    )
    if parts.scheme != "https" and not (parts.scheme == "http" and is_loopback(origin)):
        raise GuesskitError("The address must begin with https://, so that the token stays secret.")
    if match := re.match(r"/courses/([0-9]+)(?:/|$)", parts.path):
        return CourseLink("Canvas", origin, match[1])
    if parts.path.endswith("/course/view.php") and re.fullmatch("[0-9]+", number[0]):
        return CourseLink("Moodle", origin + parts.path.removesuffix("/course/view.php"), number[0])
    raise unclear


@contextmanager
def connect(link: CourseLink, new_token: bool = False) -> Iterator[tuple[LmsClient, str]]:
    """Yield a client and the course's name. A token that was typed is saved, once it has worked."""
    # It is taken out of the environment, so that no process which grades will inherit it.
    given = os.environ.pop(TOKEN_VARIABLE, "").strip()
    known = "" if new_token else given or _saved_token(link.site)
    token = known or _ask_for_token(link)
    if not re.fullmatch(r"[A-Za-z0-9~._-]{8,}", token):
        raise GuesskitError("That is not a token. Copy all of it, without spaces or quotes.")
    module = import_module(f"guesskit.integrations.online.{link.system.lower()}")
    with SiteSession(link.site, token) as session:
        client: LmsClient = getattr(module, f"{link.system}Client")(session, link.course)
        title = client.title()
        if not known:
            _save_token(link.site, token)
        yield client, title


def _saved_token(site: str) -> str:
    try:
        return (keyring.get_password(KEYRING_SERVICE, site) or "").strip()
    except KeyringError:  # The system has no keyring, or it is locked.
        return ""


def _ask_for_token(link: CourseLink) -> str:
    if not sys.stdin.isatty():
        raise GuesskitError(
            f"A token for {link.site} is needed. Put your own in {TOKEN_VARIABLE}, or run this "
            "command in a terminal, which asks for it."
        )
    try:
        return getpass(f"Paste your own {link.system} token for {link.site}: ").strip()
    except EOFError:
        return ""


def _save_token(site: str, token: str) -> None:
    try:
        keyring.set_password(KEYRING_SERVICE, site, token)
    except KeyringError:
        print(f"No keyring can keep the token. To avoid pasting it again, set {TOKEN_VARIABLE}.")
    else:
        print("The token is saved in this computer's keyring.")
