import json

import pytest

from commands import assert_nothing_secret, contents, run
from guesskit.authoring.publish.release import Release
from guesskit.authoring.publish.site import site_notebook
from guesskit.course.model import Stage
from guesskit.reports.html.templating import environment


def test_the_site_holds_nothing_secret(course, site):
    files = {}
    for path in site.rglob("*"):
        # JupyterLite's and Pyodide's own code holds every short number, and none of the course.
        is_theirs = {"build", "static"} & set(path.relative_to(site).parts)
        if path.is_file() and not is_theirs:
            files |= contents(path.relative_to(site).as_posix(), path.read_bytes())
    assert sum(name.endswith("shapes/recorded.json") for name in files) == 3
    assert_nothing_secret(course, files)


def test_an_earlier_site_is_replaced_and_other_files_stay(site):
    assert sorted(p.name for p in site.iterdir()) == [".nojekyll", "CNAME", "index.html", "lite"]
    assert not (site / "lite" / "withdrawn.ipynb").exists()


def test_only_extensions_that_need_no_server_are_taken(site):
    settings = json.loads((site / "lite" / "jupyter-lite.json").read_text(encoding="utf-8"))
    names = {entry["name"] for entry in settings["jupyter-config-data"]["federated_extensions"]}
    assert names == {
        "@jupyterlite/pyodide-kernel-extension",
        "@jupyter-widgets/jupyterlab-manager",
        "guesskit-site",
    }


def test_titles_stay_text():
    release = Release("<b>A</b>", "a", [Stage("a", "<i>B</i>", "é b.ipynb")], {}, [], set())
    template = environment().get_template("site.html")
    page = template.render(release=release, lite="l", bundle="a.zip", site_notebook=site_notebook)
    assert "<b>" not in page
    assert "&lt;i&gt;B" in page
    assert "?path=%C3%A9%20b.ipynb" in page


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(".", "not empty"), ("mine", "is a file"), ("new --pyodide .", "no unpacked Pyodide")],
)
def test_bad_usage_writes_nothing(tmp_path, arguments, said):
    (tmp_path / "mine").touch()
    assert said in run("guesskit", "site", *arguments.split(), cwd=tmp_path, status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
