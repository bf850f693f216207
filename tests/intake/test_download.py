import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guesskit._util.errors import GuesskitError
from guesskit.intake import limits
from guesskit.intake.download import open_download
from guesskit.intake.files import File, clean_path, unpack_file
from guesskit.intake.times import read_time, read_times
from guesskit.integrations.systems import LAYOUTS
from instructor.made_up import Person, entry_name, people, write_folder, zipped

SYSTEMS = ["canvas", "moodle", "blackboard", "d2l", "nbgrader", "plain"]


def sort_out(course, path):
    with open_download(course, path, LAYOUTS) as download:
        return download.system.lower(), download.uploads


def from_zip(course, folder, files):
    (folder / "class.zip").write_bytes(zipped(dict.fromkeys(files, "x") | _given(files)))
    return sort_out(course, folder / "class.zip")


def _given(files):
    return files if isinstance(files, dict) else {}


def key(system, person):
    return str(person.number) if system in ("canvas", "moodle", "d2l") else person.username


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("form", ["zip", "zip with a folder round it", "unpacked"])
def test_each_layout_is_told_by_itself(course, tmp_path, system, form):
    everyone = people(4)
    files = {entry_name(system, person, "my_work_2.ipynb"): "x" for person in everyone}
    files |= {"__MACOSX/._a": "x", ".DS_Store": "x", "roster.csv": "x"}
    if form == "unpacked":
        found, uploads = sort_out(course, write_folder(tmp_path, files))
    else:
        prefix = "" if form == "zip" else "Week 1/"
        found, uploads = from_zip(course, tmp_path, [prefix + name for name in files])
    assert found == system
    assert {s: len(own) for s, own in uploads.items()} == {key(system, p): 1 for p in everyone}


names = st.text(st.sampled_from("aZé李 -'."), min_size=1, max_size=8).map(lambda text: f"A{text}z")
file_names = st.lists(st.sampled_from(["hw", "_", "1", " - ", "LATE", "é", "(2)"]), max_size=6)


@given(st.sampled_from(SYSTEMS), st.lists(st.tuples(names, file_names), min_size=2, max_size=4))
def test_no_name_of_a_student_or_a_file_confuses_whose_it_is(course, system, rows):
    everyone = [Person(1001 + index, name, "Sample") for index, (name, _) in enumerate(rows)]
    wanted = {
        key(system, person): entry_name(system, person, "".join(["w", *parts, ".py"]))
        for person, (_, parts) in zip(everyone, rows, strict=True)
    }
    with tempfile.TemporaryDirectory() as folder:
        found, uploads = from_zip(course, Path(folder), list(wanted.values()))
    assert found == system and uploads.keys() == wanted.keys()
    assert all(wanted[student].endswith(own[0].file.path) for student, own in uploads.items())


def test_canvas_names(course, tmp_path):
    files = ["aa_LATE_1_10_a-1.py", "bb_2_text.html", "LATE_anon_Xy3_12_a.py", "_4_13_5_6_a.py"]
    _, uploads = from_zip(course, tmp_path, files)
    assert {s: (own[0].late, own[0].original) for s, own in uploads.items()} == {
        "1": (True, "a.py"),
        "2": (False, "text.html"),
        "anon_Xy3": (True, "a.py"),
        "4": (False, "5_6_a.py"),
    }


def test_moodle_names(course, tmp_path):
    files = ["A B_1_assignsubmission_file_/a.py", "A B_2_assignsubmission_file_a.py"]
    _, uploads = from_zip(course, tmp_path, [*files, "C_3_assignsubmission_onlinetext/text.html"])
    assert {s: own[0].name for s, own in uploads.items()} == {"1": "A B", "2": "A B", "3": "C"}


def test_a_blackboard_receipt_gives_the_name_and_is_no_submission(course, tmp_path):
    stamp = "attempt_2026-01-30-15-00-00"
    files = {
        f"HW_1_s_ana_{stamp}.txt": "Nom : Ana Sample (s_ana)\nExercice : HW_1",
        f"HW_1_s_ana_{stamp}_notes.txt": "x",
        f"HW_1_s_bo_{stamp}.txt": "",
    }
    _, uploads = from_zip(course, tmp_path, files)
    assert [(s, u.name, u.original) for s, own in uploads.items() for u in own] == [
        ("s_ana", "Ana Sample", "notes.txt"),
        ("s_bo", "", ""),
    ]
    assert uploads["s_ana"][0].time == datetime(2026, 1, 30, 15)


def test_d2l_index_is_passed_over_and_a_stray_file_is_not(course, tmp_path):
    files = [entry_name("d2l", person, "a.py") for person in people(2)]
    _, uploads = from_zip(course, tmp_path, [*files, "index.html", "emailed.ipynb"])
    strays = {s: own[0].stray for s, own in uploads.items()}
    assert strays == {"1001": False, "1002": False, "emailed": True}


def test_nbgrader_times(course, tmp_path):
    files = {"ana/ps1/a.py": "x", "ana/ps1/timestamp.txt": "2026-12-01 10:00:00.000000 UTC"}
    system, uploads = sort_out(course, write_folder(tmp_path, files))
    assert system == "nbgrader"
    assert [upload.time for upload in uploads["ana"]] == [datetime(2026, 12, 1, 10, tzinfo=UTC)]


@pytest.mark.parametrize(
    ("files", "students"),
    [
        (["ana.ipynb", "bo.b.py", "cy.zip", "di/x/y.py"], {"ana", "bo.b", "cy", "di"}),
        (["ana_2026_09_a.py", "bo_2026_09_a.py"], {"ana_2026_09_a", "bo_2026_09_a"}),
        (["ana/hw_1_2_a.py", "bo/hw_1_2_a.py"], {"ana", "bo"}),
        (["ana/02_shapes.ipynb", "ana/solver.py"], {"ana"}),
        (["02_shapes.ipynb", "04_solver.ipynb"], {"class"}),
        (["ana/a.py", "bo/"], {"ana", "bo"}),
        (["ana\\a.py", "bo\\a.py"], {"ana", "bo"}),
    ],
)
def test_plain_layouts(course, tmp_path, files, students):
    system, uploads = from_zip(course, tmp_path, files)
    assert (system, set(uploads)) == ("plain", students)


def test_a_folder_of_several_bulk_zips(course, tmp_path):
    parts = {f"{p.number}.zip": zipped({entry_name("d2l", p, "a.py"): "x"}) for p in people(2)}
    with open_download(course, write_folder(tmp_path, parts), LAYOUTS) as download:
        assert download.system == "D2L"
        assert [own[0].file.read() for own in download.uploads.values()] == [b"x", b"x"]


def test_a_link_is_not_followed(course, tmp_path):
    write_folder(tmp_path, {"class/ana/a.py": "x", "secret.py": "x"})
    (tmp_path / "class/bo.py").symlink_to(tmp_path / "secret.py")
    _, uploads = sort_out(course, tmp_path / "class")
    ((_, error),) = unpack_file(uploads["bo"][0].file)
    assert "links are not followed" in str(error)


def test_a_download_that_cannot_be_used(course, tmp_path):
    with pytest.raises(GuesskitError, match="holds no submissions"):
        sort_out(course, tmp_path)
    with pytest.raises(GuesskitError, match="does not exist"):
        sort_out(course, tmp_path / "a.zip")
    (tmp_path / "a.zip").write_bytes(zipped({"a.py": "x"})[:-9])
    with pytest.raises(GuesskitError, match="Download it again"):
        sort_out(course, tmp_path / "a.zip")


@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "a", "C:", "\udcff"])).map("".join))
def test_no_path_leads_out(name):
    path = clean_path(name)
    assert ".." not in path.split("/") and not path.startswith("/") and "\\" not in path
    assert path.encode().decode() == path


def unpack(data):
    return [(file.path, got) for file, got in unpack_file(File("a.zip", lambda: data))]


def test_entries_that_point_outside_are_read_but_never_written(tmp_path, monkeypatch):
    monkeypatch.chdir(write_folder(tmp_path, {"here/.keep": ""}) / "here")
    assert unpack(zipped({"../out.py": "x"})) == [("a.zip/out.py", b"x")]
    assert [path.name for path in tmp_path.rglob("*")] == ["here", ".keep"]


def nested(depth):
    return zipped({"a.zip": nested(depth - 1)} if depth > 1 else {"a.py": "x"})


def locked():
    data = bytearray(zipped({"a.py": "x"}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    return bytes(data)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: nested(limits.NESTING + 1), "nested over 3 deep"),
        (lambda: zipped({f"{n}.py": "" for n in range(limits.FILES + 1)}), "over 1,000 files"),
        (lambda: zipped({"a.ipynb": bytes(limits.FILE_BYTES + 1)}), "limit of 100 MB"),
        (lambda: zipped({"a.py": "x"}, zipfile.ZIP_BZIP2), "unusual compression"),
        (lambda: zipped({"a.py": "abc"}, zipfile.ZIP_STORED).replace(b"abc", b"abd"), "damaged"),
        (lambda: zipped({}), "empty"),
        (locked, "password"),
    ],
)
def test_a_zip_past_a_limit_is_refused(make, cause):
    ((_, error),) = unpack(make())
    assert cause in str(error)


def test_unpacking_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2 * limits.MB)
    *read, (_, error) = unpack(zipped({f"{n}.py": bytes(limits.MB) for n in range(9)}))
    assert len(read) == 2 and "unpacks to over 2 MB" in str(error)


def test_what_classes_really_bring_is_within_the_limits():
    assert unpack(nested(limits.NESTING))[0][1] == b"x"
    environment = {f"env/lib/site-packages/{n}.py": "" for n in range(2 * limits.FILES)}
    assert unpack(zipped(environment | {"a.py": "x"})) == [("a.zip/a.py", b"x")]


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("giovedì, 24 settembre 2026, 21:26", datetime(2026, 9, 24, 21, 26)),
        ("2026年 09月 4日(金曜日) 21:26", datetime(2026, 9, 4, 21, 26)),
        ("9/24/26 9:26 PM", datetime(2026, 9, 24, 21, 26)),
        ("01.10.2026 21:26", datetime(2026, 10, 1, 21, 26)),
        ("2026-09-24 21:00:00.000000 PDT", datetime(2026, 9, 25, 4, tzinfo=UTC)),
        ("2026-09-24 21:00:00.123456000 -07:00", datetime(2026, 9, 25, 4, 0, 0, 123456, UTC)),
        ("2026-09-24 21:00 IST", None),  # India, Israel or Ireland
        ("Thursday, 24 September 2026, 9:26 PM", datetime(2026, 9, 24, 21, 26)),
        ("Thursday, September 24, 2026, 21:26", datetime(2026, 9, 24, 21, 26)),
        ("2026-09-24T21:26:00Z", datetime(2026, 9, 24, 21, 26, tzinfo=UTC)),
        ("2026-09-24 21:26+05", datetime(2026, 9, 24, 16, 26, tzinfo=UTC)),
        ("2026-09-24 21:26:00,5", datetime(2026, 9, 24, 21, 26, 0, 500_000)),
        ("2026-09-24T21:26:00,5-05", datetime(2026, 9, 25, 2, 26, 0, 500_000, UTC)),
        ("01/02/2026 10:00", None),
        ("Sun 01/02/2026 10:00", None),
        ("Thu 24/09/2026 21:26", datetime(2026, 9, 24, 21, 26)),
        ("2026-13-02 21:26", None),
        ("2026-09-24", None),
        ("2026-02-30 21:26", None),
    ],
)
def test_times(text, time):
    assert read_time(text) == time


def test_the_courses_zone_settles_a_name_and_a_column_settles_its_order():
    assert read_time("2026-09-24 21:00 IST", "Asia/Kolkata") == datetime(
        2026, 9, 24, 15, 30, tzinfo=UTC
    )
    for other, month in [("9/24/2026 10:00", 10), ("24/9/2026 10:00", 1)]:
        assert read_times(["10/1/2026 10:00", other])["10/1/2026 10:00"].month == month


@pytest.mark.parametrize(
    ("middle", "time"),
    [
        ("Ana Sample - Sep 24, 2026 926 PM", datetime(2026, 9, 24, 21, 26)),
        ("Ana Sample - Sep 4, 2026 1205 AM", datetime(2026, 9, 4, 0, 5)),
        ("asample - Ana Sample - Sep 4, 2026 1205\u202fPM", datetime(2026, 9, 4, 12, 5)),
        ("20261234 - Ana Sample - 24 September 2026 2126", datetime(2026, 9, 24, 21, 26)),
    ],
)
@pytest.mark.parametrize("end", ["/a - b.py", " - a - b.py"])
def test_d2l_names(course, tmp_path, middle, time, end):
    [upload] = from_zip(course, tmp_path, [f"5-77 - {middle}{end}"])[1]["5"]
    assert (upload.name, upload.time, upload.original) == ("Ana Sample", time, "a - b.py")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("José Muñoz", "cp850"),
        ("Jürgen Müller", "cp437"),
        ("Иван Петров", "cp866"),
        ("山田太郎", "cp932"),
        ("Chloé", "utf-8"),
    ],
)
def test_names_in_an_old_zip(course, tmp_path, name, encoding):
    raw = name.encode(encoding)
    data = zipped({f"{'?' * len(raw)}/a.py": "x", "bo/a.py": "x"}).replace(b"?" * len(raw), raw)
    (tmp_path / "a.zip").write_bytes(data)
    assert sort_out(course, tmp_path / "a.zip")[1].keys() == {name, "bo"}


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_class_zip_beside_one_late_file(course, tmp_path, system):
    files = {entry_name(system, person, "a.ipynb"): "x" for person in people(3)}
    write_folder(tmp_path, {"submissions.zip": zipped(files), "zoe.ipynb": "x"})
    found, uploads = sort_out(course, tmp_path)
    assert (found, set(uploads)) == (system, {"zoe", *(key(system, p) for p in people(3))})


def test_students_own_zips_are_no_class(course, tmp_path):
    own = zipped(dict.fromkeys(["a.ipynb", "b.ipynb", "c.ipynb"], "x"))
    write_folder(tmp_path, {"ana.zip": own, "bo.zip": own, "cy.ipynb": "x"})
    assert sort_out(course, tmp_path)[1].keys() == {"ana", "bo", "cy"}
