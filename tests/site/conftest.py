"""One site for all tests, served on localhost below a sub-folder, as a web host might."""

import json
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from instructor import run_here
from pyodide_runtime import pyodide_in


@pytest.fixture(scope="session")
def site(course, pytestconfig, tmp_path_factory):
    pyodide = pyodide_in(pytestconfig.cache.mkdir("pyodide"))
    folder = tmp_path_factory.mktemp("host") / "our-class"
    (folder / "lite").mkdir(parents=True)
    earlier = {"lite/guesskit-site.json": "{}", "lite/withdrawn.ipynb": "{}", "CNAME": "mine"}
    for name, text in earlier.items():
        (folder / name).write_text(text, encoding="utf-8")
    run_here("site", folder, "--pyodide", pyodide, cwd=course.folder)

    settings = folder / "lite" / "jupyter-lite.json"
    data = json.loads(settings.read_text(encoding="utf-8"))
    data["jupyter-config-data"]["exposeAppInBrowser"] = True  # for the tests to find cells by
    settings.write_text(json.dumps(data), encoding="utf-8")
    return folder


class Host(SimpleHTTPRequestHandler):
    def send_head(self):
        if any(name in self.path for name in self.server.lost):
            return self.send_error(404)
        return super().send_head()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="session")
def serving(site):
    @contextmanager
    def serve(lost=()):
        """Yields the front page's address. Files with one of `lost` in their name do not load."""
        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Host, directory=site.parent)) as server:
            server.lost = lost
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield f"http://localhost:{server.server_port}/{site.name}/"
            finally:
                server.shutdown()

    return serve
