"""`guesskit serve`, as an instructor runs it."""

import json

import pytest

from commands import run
from guesskit.instructor.folder import open_folder
from web.server.running import RunningServer, wait_for
from web.server.school import BUGGY, sums_notebook

pytestmark = pytest.mark.slow


def test_a_server_grades_a_hand_in_and_keeps_its_links_private(tmp_path):
    with RunningServer(tmp_path) as server:
        receipt = server.hand_in("s1", sums_notebook(BUGGY))
        assert "Line 2" in server.result("s1", receipt["receipt"])["stages"][0]["text"]
        assert "Another server" in run("guesskit", "serve", server.out, cwd=tmp_path, status=2)
        with open_folder(server.out) as book:
            wait_for(lambda: not book.receipts.unfinished())
    assert server.process.returncode == 0
    assert server.url.startswith("http://127.0.0.1:")
    [result] = json.loads((server.out / "results.json").read_text())["submissions"]
    assert (result["student"], result["score"]) == ("s1", 2)
    for name in (".", "links.csv", "markers.csv", "gradebook.sqlite"):
        assert (server.out / name).stat().st_mode & 0o077 == 0
    assert "token" not in server.log.read_text()
    assert "Traceback" not in server.log.read_text()
