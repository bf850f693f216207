"""Requests are repeated only where that is safe, and the token goes only to its own site."""

import logging
import threading
import traceback

import keyring
import pytest
from keyring.backend import KeyringBackend
from werkzeug import Response

from guesskit._util.errors import GuesskitError
from guesskit.integrations.online import connect, session
from guesskit.integrations.online.client import LmsError, TokenRefused
from guesskit.integrations.online.memory import CourseLink
from guesskit.integrations.online.session import SiteSession
from integrations.online.canvas_stand_in import TOKEN


@pytest.fixture
def http(canvas):
    with SiteSession(canvas.site.url, TOKEN) as opened:
        yield opened


def answer_with(canvas, *replies):
    """Give these replies in turn, and then "ok". None is a connection that is dropped."""
    replies = iter(replies)
    canvas.interfere = lambda *_: next(replies, Response("ok"))


@pytest.mark.parametrize("method", ["GET", "PUT", "POST", "DELETE"])
def test_any_request_is_repeated_after_a_rate_limit(canvas, http, method):
    old_style = Response("403 Forbidden (Rate Limit Exceeded)", 403)
    answer_with(canvas, old_style, Response(status=429, headers={"Retry-After": "0"}))
    assert http.request(method, canvas.site.url).text == "ok"
    assert len(canvas.site.requests) == 3


def test_the_waits_double_unless_the_site_names_one_and_then_end(canvas, http, monkeypatch):
    monkeypatch.setattr(session, "FIRST_WAIT", 1)
    monkeypatch.setattr("tenacity.nap.time.sleep", (waits := []).append)
    named = [{}, {}, {"Retry-After": "30"}, {"Retry-After": "9999"}, {"Retry-After": "soon"}, {}]
    answer_with(canvas, *(Response(status=429, headers=headers) for headers in named))
    with pytest.raises(LmsError, match="too many requests"):
        http.get(canvas.site.url)
    assert waits == [1, 2, 30, 120, 16]


@pytest.mark.parametrize("fault", [None, Response(status=502)], ids=["dropped", "502"])
def test_after_a_fault_only_a_read_is_repeated(canvas, http, fault):
    for read in (http.get, lambda url: http.read(url, {"a": "b"})):
        answer_with(canvas, fault, fault)
        assert read(canvas.site.url).text == "ok"
    for write in (http.put, http.post, http.delete):
        answer_with(canvas, fault)
        canvas.site.requests.clear()
        with pytest.raises(LmsError, match=r"127\.0\.0\.1"):
            write(canvas.site.url)
        assert len(canvas.site.requests) == 1


def test_a_write_that_times_out_is_not_repeated(canvas, http, monkeypatch):
    monkeypatch.setattr(session, "TIMEOUT", (5, 0.05))
    arrived, done = threading.Event(), threading.Event()

    def stall(*_):
        arrived.set()
        done.wait(30)

    canvas.interfere = stall
    with pytest.raises(LmsError, match="did not answer in time"):
        http.put(canvas.site.url)
    assert arrived.wait(30) and len(canvas.site.requests) == 1
    done.set()


@pytest.mark.parametrize("status", [302, 307])
def test_a_redirect_takes_the_token_to_no_other_host(canvas, http, status):
    away = Response(status=status, headers={"Location": f"{canvas.store.url}/?token={TOKEN}"})
    answer_with(canvas, away)
    headers = {"Authorization": f"Bearer {http.placeholder}"}
    form, files = {"token": http.placeholder}, {"file": ("a.txt", b"a")}
    assert http.post(canvas.site.url, form, files=files, headers=headers).text == "ok"
    assert canvas.site.requests[0].count(TOKEN) == 2
    http.get(canvas.store.url, headers=headers)
    assert [TOKEN in request for request in canvas.store.requests] == [False, False]


def test_plain_http_is_only_for_a_site_on_loopback(canvas):
    with (
        SiteSession("https://canvas.invalid", TOKEN) as remote,
        pytest.raises(LmsError, match="is not https"),
    ):
        remote.get(canvas.store.url)
    assert not canvas.store.requests


def test_neither_a_proxy_nor_netrc_gets_between(canvas, http, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login me password other")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("http_proxy", canvas.store.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    headers = {"Authorization": f"Bearer {http.placeholder}"}
    assert http.get(f"{canvas.site.url}/api/v1/courses/5", headers=headers).ok
    assert not canvas.store.requests


@pytest.mark.parametrize(
    ("address", "link"),
    [
        ("https://Canvas.x.edu/courses/12", ("Canvas", "https://canvas.x.edu", "12")),
        (" x.edu/courses/12/assignments/3?a=b ", ("Canvas", "https://x.edu", "12")),
        ("https://x.edu/m/course/view.php?id=4#section-2", ("Moodle", "https://x.edu/m", "4")),
        ("http://[::1]:81/course/view.php?section=1&id=4", ("Moodle", "http://[::1]:81", "4")),
    ],
)
def test_a_courses_address_names_the_system_the_site_and_the_course(address, link):
    assert connect.read_address(address) == CourseLink(*link)


@pytest.mark.parametrize(
    "address",
    [
        *("http://x.edu/courses/1", "http://127.0.0.1.x.edu/courses/1", "ftp://x.edu/courses/1"),
        *("https://x.edu", "https://x.edu/courses/one", "https://x.edu/course/view.php", ""),
        *("https://me:secret@x.edu/courses/1", "https://x.edu:port/courses/1", "https://[/"),
    ],
)
def test_any_other_address_is_refused_and_not_repeated(address):
    with pytest.raises(GuesskitError, match="https://") as raised:
        connect.read_address(address)
    assert "x.edu" not in str(raised.value)


class MemoryKeyring(KeyringBackend):
    priority = 0

    def __init__(self):
        self.saved = {}

    def get_password(self, service, username):
        return self.saved.get((service, username))

    def set_password(self, service, username, password):
        self.saved[service, username] = password


def title(canvas, **options):
    with connect.connect(connect.read_address(canvas.address), **options) as (_, name):
        return name


def test_a_typed_token_is_kept_once_it_has_worked(canvas, monkeypatch):
    keyring.set_keyring(ring := MemoryKeyring())
    with pytest.raises(GuesskitError, match="Put your own in GUESSKIT_TOKEN"):
        title(canvas)
    typed = iter(["wrongToken", TOKEN, "secondToken"])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr(connect, "getpass", lambda _: next(typed))
    with pytest.raises(TokenRefused):
        title(canvas)
    assert not ring.saved
    assert title(canvas) == title(canvas) == "Made-up course"
    canvas.token = "secondToken"
    with pytest.raises(TokenRefused, match=r"may have expired.*--new-token"):
        title(canvas)
    assert title(canvas, new_token=True)
    assert ring.saved == {("guesskit", canvas.site.url): "secondToken"}


def test_the_environments_token_is_neither_saved_nor_passed_on(canvas, monkeypatch):
    keyring.set_keyring(ring := MemoryKeyring())
    monkeypatch.setenv("GUESSKIT_TOKEN", f"{TOKEN}\n")
    assert title(canvas) == "Made-up course"
    assert not ring.saved and "GUESSKIT_TOKEN" not in connect.os.environ


@pytest.mark.parametrize(
    "reply",
    [
        Response(f"bad header: Bearer {TOKEN}", 400, {"X-Echo": TOKEN}),
        Response(f"<html>Sign in, {TOKEN}</html>"),
        Response(status=302, headers={"Location": f"/?again={TOKEN}"}),
        None,
    ],
    ids=["echo", "sign-in page", "endless redirect", "dropped"],
)
def test_no_error_or_log_has_the_token(canvas, monkeypatch, caplog, reply):
    monkeypatch.setenv("GUESSKIT_TOKEN", TOKEN)
    canvas.interfere = lambda *_: reply
    with caplog.at_level(logging.DEBUG), pytest.raises(LmsError) as raised:
        title(canvas)
    assert "/api/v1/courses/5" in caplog.text
    assert TOKEN not in caplog.text + "".join(traceback.format_exception(raised.value))
