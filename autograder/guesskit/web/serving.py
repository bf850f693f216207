"""Serve a web app until Ctrl+C, and keep the reports up to date with what happens in it."""

import errno
import logging
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flask import Flask
from waitress.server import create_server

from guesskit._util.errors import GuesskitError
from guesskit.instructor.folder import open_folder
from guesskit.reports.terminal.console import say
from guesskit.web.marking.access import LOOPBACK
from guesskit.web.marking.context import MarkingSite

_QUIET_SECONDS = 10  # The reports are written again after this long without a change.
_EVERYWHERE = ("0.0.0.0", "::")


@dataclass(frozen=True)
class Address:
    """This is where an app listens, and where its users find it."""

    listener: socket.socket
    host: str
    port: int
    public_url: str  # the address of an HTTPS proxy, if there is one

    @property
    def url(self) -> str:
        """Return the start of every link, without a slash at its end."""
        return self.public_url.rstrip("/") or f"http://{self.host}:{self.port}"


def listen(
    folder: Path, host: str, wanted: int | None, public_url: str, is_for_students: bool = False
) -> Address:
    """Listen on the `wanted` port, or else on the last one used or any free one, and store it.

    A server for students never moves to another port by itself, since that would break their links.
    """
    last = "server_port" if is_for_students else "review_port"
    public = urlsplit(public_url)
    is_whole = public.scheme in ("http", "https") and public.netloc and public.path in ("", "/")
    if public_url and not is_whole:
        raise GuesskitError("Give --public-url without a path: https://marking.example.edu")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    name = socket.gethostname() if host in _EVERYWHERE else f"[{host}]" if ":" in host else host
    with open_folder(folder) as book:
        ports = [book.meta(last, 0) if wanted is None else wanted]
        ports += [0] if wanted is None and not is_for_students else []
        for port in ports:
            try:
                listener = socket.create_server((host, port), family=family)
            except OSError as error:
                cause = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
                continue
            book.set_meta(last, port := listener.getsockname()[1])
            return Address(listener, name, port, public_url)
    raise GuesskitError(f"Cannot listen on {host}, port {ports[-1]}: {cause}.")


def serve_until_stopped(
    app: Flask,
    site: MarkingSite,
    address: Address,
    browse: bool,
    lines: Sequence[str] | None = None,
    threads: int = 6,
    **settings: Any,
) -> None:
    """Print `lines`, or by default the markers' links, and serve the app until Ctrl+C.

    The `settings` are passed to waitress.
    """
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = create_server(app, sockets=[address.listener], threads=threads, **settings)
    links = marker_links(site, address)
    if lines is None:
        lines = [f"{marker}: {link}" for marker, link in links.items()]
        lines.append("Keep these links private: each opens every grade.")
    if address.host not in LOOPBACK:
        lines = [*lines, "Warning: others can reach this port, and its traffic is not encrypted."]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with in_background(partial(_refresh_reports, site)), suppress(KeyboardInterrupt):
        say([*lines, "Press Ctrl+C to stop."])
        if browse:
            first = links[site.team[0].name]
            threading.Thread(target=webbrowser.open, args=[first], daemon=True).start()
        server.run()
    if any(_newest_unreported(site)):
        say(["Everything is saved. Writing the reports."])
        site.run_command("report")


@contextmanager
def in_background(
    run: Callable[[threading.Event], None],
    wake_up: threading.Event | None = None,
    seconds_to_stop: float = 0,
) -> Iterator[None]:
    """Call `run` in a thread, with an event that is set when the `with` block ends.

    If the thread sleeps on `wake_up`, that is set too. The block then waits for the thread to end,
    but for no longer than `seconds_to_stop`.
    """
    stop = threading.Event()
    thread = threading.Thread(target=run, args=[stop], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        if wake_up:
            wake_up.set()
        thread.join(seconds_to_stop)


def marker_links(site: MarkingSite, address: Address) -> dict[str, str]:
    return {marker.name: f"{address.url}/?token={marker.token}" for marker in site.team}


def _refresh_reports(site: MarkingSite, stop: threading.Event) -> None:
    """Write the reports again whenever work pauses, but only once for the same changes."""
    before = tried = 0, 0
    while not stop.wait(_QUIET_SECONDS):
        with suppress(GuesskitError):  # The pages say so if the gradebook cannot be read.
            newest = _newest_unreported(site)
            if any(newest) and newest == before != tried:
                tried = newest
                site.run_command("report")
            before = newest


def _newest_unreported(site: MarkingSite) -> tuple[int, int]:
    """Return the newest decision's key and the receipts' version. Each is 0 if it is reported."""
    with open_folder(site.folder) as book:
        decision = max(book.decisions_after(book.meta("reported_until", 0)), default=0)
        version = book.receipts.version()
        return decision, version if version > book.meta("reported_receipts", 0) else 0
