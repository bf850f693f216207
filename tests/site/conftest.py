"""One site for all tests, served on localhost below a sub-folder, as a web host might."""

import io
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from commands import run_here
from pyodide_runtime import pyodide_in

KERNEL = "@jupyterlite/pyodide-kernel-extension:kernel"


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
    page = data["jupyter-config-data"]
    page["exposeAppInBrowser"] = True  # for the tests to find cells by
    # Python must start although one of Pyodide's packages and one of the site's do not arrive.
    packages = page["litePluginSettings"][KERNEL]["loadPyodideOptions"]["packages"]
    packages += ["matplotlib", packages[0].replace("/pytest-", "/lost-")]
    settings.write_text(json.dumps(data), encoding="utf-8")
    return folder


class Host(SimpleHTTPRequestHandler):
    def send_head(self):
        text = self.server.replaced.get(self.path.rpartition("/")[2])
        if text is None:
            return super().send_head()
        self.send_response(200)
        self.end_headers()
        return io.BytesIO(text.encode())

    def end_headers(self):
        # Lessons change during the tests. Scripts do not, and a browser keeps them compiled.
        is_lesson = "/files/" in self.path
        self.send_header("Cache-Control", "no-store" if is_lesson else "max-age=3600")
        super().end_headers()

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128  # a page asks for many files at once


@pytest.fixture(scope="session")
def host(site):
    """`address` is the front page's. `replaced` maps a file's name to a text to serve for it."""
    with Server(("127.0.0.1", 0), partial(Host, directory=site.parent)) as server:
        server.address = f"http://localhost:{server.server_port}/{site.name}/"
        server.replaced = {}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
