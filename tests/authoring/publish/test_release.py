import json
import os
import shutil
import tracemalloc

import pytest

from commands import assert_nothing_secret, contents, leaks, run, run_here, secrets_of
from grader_kit import edited
from guesskit.authoring.publish.archives import write_zip
from guesskit.authoring.publish.wheel import build_wheel
from guesskit.course.lessons.render import notebook_json
from guesskit.course.load import load_course

pytestmark = pytest.mark.slow

LARGE = 17 * 2**20
PROBLEM_SET = """
format: 1
title: Sums
stages:
  - {name: a, title: A, notebook: a.ipynb, modules: [tools.py], exercises: [{name: a, points: 1}]}
  - {name: b, title: B, notebook: b.ipynb, exercises: [{name: b, points: 1}]}
  - {name: c, title: C, notebook: c.ipynb, exercises: [{name: c, points: 1}]}
assignments:
  - {name: ps1, stages: [a, b]}
"""


@pytest.fixture(scope="module")
def changed(initialised, tmp_path_factory):
    """A course with other rules, whose notebooks/ has not been built again."""
    folder = shutil.copytree(initialised, tmp_path_factory.mktemp("changed") / "course")
    text = (folder / "course.yaml").read_text(encoding="utf-8")
    text = edited(text, ("highest: 100", "highest: 50"), ("max_attempts: 7", "max_attempts: 6"))
    (folder / "course.yaml").write_text(text, encoding="utf-8")
    return load_course(folder)


@pytest.fixture(scope="module")
def bundle(changed):
    run("guesskit", "release", "--stage", "warmer_colder", "--stage", "start", cwd=changed.folder)
    [path] = changed.folder.glob("*.zip")
    return path


def test_a_whole_release_holds_nothing_secret(initialised, tmp_path):
    run("guesskit", "release", "--course", initialised, "--out", "all.zip", cwd=tmp_path)
    files = contents("all.zip", (tmp_path / "all.zip").read_bytes())
    course = load_course(initialised)
    for stage in course.settings.stages:  # beside the wheel, and in it
        assert sum(name.endswith(stage.notebook) for name in files) == 2
    assert_nothing_secret(course, files)


def test_the_search_finds_secrets_that_are_there(initialised, tmp_path):
    course = load_course(initialised)
    names = ["course.yaml", "reference_solution/*.py", "assignments/*/*.py"]
    paths = [path for name in names for path in initialised.glob(name)]
    wheel = build_wheel(tmp_path, {f"{i}.py": p.read_bytes() for i, p in enumerate(paths)})
    found = leaks(course, contents(wheel.name, wheel.read_bytes()))
    assert found >= {label for label in secrets_of(course) if "reprinted" not in label}
    solved = notebook_json(course, course.stage("shapes"), solved=True).encode()
    assert "solution shapes.shape_game" in leaks(course, {"solved.ipynb": solved})


def test_some_stages_carry_nothing_of_the_others(changed, bundle):
    files = contents(bundle.name, bundle.read_bytes())
    course_files = {n: d for n, d in files.items() if ".whl/" not in n or "default_course" in n}
    for stage in changed.settings.stages:
        wanted = stage.name in ("start", "warmer_colder")
        assert any(f"/{stage.name}/" in name for name in course_files) == wanted
        assert any(name.endswith(stage.notebook) for name in course_files) == wanted
    assert not any(b"apply_penalty" in data for data in course_files.values())


def test_the_wheel_serves_students_with_that_course(course, changed, bundle, tmp_path):
    shutil.unpack_archive(bundle, tmp_path / "unzipped")
    [wheel] = tmp_path.glob("unzipped/*/*.whl")
    assert f"pip install {wheel.name}" in (wheel.parent / "README.txt").read_text(encoding="utf-8")
    run("pip", "install", "--no-index", "--no-deps", "--target", "installed", wheel, cwd=tmp_path)
    as_student = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(tmp_path / "installed")}}

    run("guesskit", "start", "work", "--no-open", **as_student)
    names = sorted(path.name for path in tmp_path.glob("work/*.ipynb"))
    assert names == ["00_start.ipynb", "01_warmer_colder.ipynb"]
    for solved_for, status in [(changed, 0), (course, 1)]:
        solved = notebook_json(solved_for, solved_for.stage("warmer_colder"), solved=True)
        (tmp_path / "work" / names[1]).write_text(solved, encoding="utf-8")
        run("guesskit", "check", f"work/{names[1]}", status=status, **as_student)
    typed = "1\n2\n3\n4\n5\n6\n"
    assert "1 to 50" in run("guesskit", "play", "warmer-colder", input=typed, **as_student)

    for command in ["build", "audit", "release", "init a", "site b", "grade work --out c", "demo"]:
        assert "for instructors" in run("guesskit", *command.split(), status=2, **as_student)


@pytest.fixture(scope="module")
def problem_set(tmp_path_factory):
    """A course without games. Its assignment has a students' module, large data and hidden data."""
    folder = tmp_path_factory.mktemp("problem-set")
    files = {"course.yaml": PROBLEM_SET}
    for name in ("a", "b", "c"):
        files[f"reference_solution/{name}.py"] = f"def {name}():\n    return 1\n"
        files[f"assignments/{name}/lesson.md"] = f'```python\n{{{{ starter("{name}") }}}}\n```\n'
        files[f"assignments/{name}/checks.py"] = (
            f'from guesskit.checks import exercise\n@exercise("{name}")\n'
            f'def test_it(student):\n    """It is 1."""\n    assert student.{name}() == 1\n'
        )
    files["assignments/a/files/tools.py"] = "# a starter\n"
    files["reference_solution/a/tools.py"] = "SOLVED = 'a secret'\n"
    files["assignments/a/hidden_files/key.txt"] = "a secret"
    files["assignments/b/files/large.csv"] = "0" * LARGE
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def test_an_assignment_goes_out_whole_with_large_data_once_and_no_arena(problem_set, tmp_path):
    run_here("release", "--stage", "ps1", "--out", tmp_path / "ps1.zip", cwd=problem_set)
    files = contents("ps1.zip", (tmp_path / "ps1.zip").read_bytes())
    names = {name.rpartition("/")[2] for name in files}
    assert names & {"a.ipynb", "b.ipynb", "c.ipynb"} == {"a.ipynb", "b.ipynb"}
    [large] = [name for name, data in files.items() if len(data) == LARGE]
    assert large == "ps1.zip/sums-a-b/large.csv"
    assert files["ps1.zip/sums-a-b/tools.py"] == b"# a starter\n"
    assert not [name for name, data in files.items() if b"SOLVED = " in data or data == b"a secret"]
    assert not [name for name in files if "/arena/" in name]


def test_colab_and_the_site_say_what_to_do_about_large_data(problem_set, tmp_path):
    for command in (["release", "--colab"], ["site", tmp_path / "site"]):
        said = run("guesskit", *command, "--stage", "b", cwd=problem_set, status=2)
        assert "large.csv. Hand its stage out as a zip" in said
    assert not (tmp_path / "site").exists()


def test_a_students_module_is_a_cell_in_colab(problem_set, tmp_path):
    run_here("release", "--colab", "--stage", "a", "--out", tmp_path / "a.ipynb", cwd=problem_set)
    cells = json.loads((tmp_path / "a.ipynb").read_bytes())["cells"]
    assert cells[1]["source"] == ["%%writefile tools.py\n", "# a starter\n"]


def test_a_large_file_is_zipped_in_small_pieces(problem_set, tmp_path):
    tracemalloc.start()
    write_zip(tmp_path / "a.zip", {"large.csv": problem_set / "assignments/b/files/large.csv"})
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most < LARGE / 4


def test_a_wheel_changes_its_version_with_its_contents(tmp_path):
    one, same, other = (build_wheel(tmp_path / d, {"a": t.encode()}) for d, t in ["1x", "2x", "3y"])
    assert one.read_bytes() == same.read_bytes()
    assert one.name == same.name != other.name
    files = contents(one.name, one.read_bytes())
    assert [name.partition("default_course/")[2] for name in files if "default_c" in name] == ["a"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--stage shape", "Did you mean `shapes`?"),
        ("--out course.yaml", "zip file"),
        ("--stage start --out course.yaml/a.zip", "Cannot write"),
    ],
)
def test_bad_usage(initialised, arguments, said):
    assert said in run("guesskit", "release", *arguments.split(), cwd=initialised, status=2)
