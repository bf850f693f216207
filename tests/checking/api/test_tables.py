"""NumPy arrays, pandas frames and matplotlib figures."""

import json
from textwrap import dedent

import numpy as np
import pandas as pd
import pytest

from course_kit import check_in_memory, grade_all, lost, make_course, release
from grader_kit import edited
from guesskit.checking.api.values import same
from guesskit.runtime import encoding

REFERENCE = dedent("""
    import matplotlib.pyplot as plt
    import numpy as np
    import pandas as pd

    def kind_of(array): return [type(array).__name__, array.dtype.name, array.shape]
    def centred(array): return array - array.mean()
    def spread(array): return float(np.abs(centred(array)).max())
    def clear(array): array[array < 0] = 0
    def by_town(frame): return frame.groupby("town")["rain"].mean()
    rain = pd.read_csv("rain.csv")
    def bars(frame):
        plt.bar(frame["town"], frame["rain"], label="rain")
        plt.title("Rain")
        plt.legend()
        plt.show()
    figure, axes = plt.subplots()
    axes.scatter([1, 2], [3, 4])
    plt.show()
""")
CHECKS = """
    import numpy as np
    import pandas as pd

    FRAME = pd.DataFrame({"town": ["a", "b", "a"], "rain": [1.0, 2.0, 4.0]})

    @exercise("kind_of")
    def test_argument(student):
        "argument"
        assert student.kind_of(np.zeros((2, 1), "int16")) == ["ndarray", "int16", (2, 1)]
        assert student.kind_of.answers([(np.ones(1, bool),)]) == [["ndarray", "bool", (1,)]]

    @exercise("centred")
    def test_answer(student):
        "answer"
        np.testing.assert_allclose(student.centred(np.array([1.0, 3.0, 8.0])), [-3, -1, 4])

    @exercise("spread")
    def test_lent(student):
        "lent"
        student.spread.agrees([(np.array([1.0, 3.0, 8.0]),)])

    @exercise("clear")
    def test_in_place(student):
        "in place"
        array = np.array([-1, 2])
        student.clear(array)
        assert array.tolist() == [0, 2]

    @exercise("by_town")
    def test_series(student):
        "series"
        student.by_town.agrees([(FRAME,)], unchanged=True)

    @exercise("rain")
    def test_frame(student):
        "frame"
        pd.testing.assert_frame_equal(student.rain, pd.read_csv("rain.csv"))

    @exercise("bars")
    def test_bars(student):
        "bars"
        [plot] = student.bars.plots(FRAME[:2])
        assert (plot.title, plot.legend, plot.xticks) == ("Rain", ["rain"], ["a", "b"])
        assert (plot.series[0].kind, plot.series[0].y) == ("bars", [1, 2])

    @exercise("figure")
    def test_figure(student):
        "figure"
        assert plots_in(student.figure)[0].series[0].y == [3, 4]
        assert student.figure.axes[0].get_xlabel() == ""
"""
BUGS = {
    "answer": ("array.mean()", "np.median(array)"),
    "in place": ("array[array < 0] = 0", "array = array.clip(0)"),
    "series": (".mean()\nrain", ".sum()\nrain"),
    "frame": ('"rain.csv"', '"rain.csv", header=None'),
    "bars": ("plt.bar(", "plt.plot("),
    "figure": ("[3, 4]", "[4, 3]"),
}


@pytest.mark.slow
def test_right_and_wrong_work_in_grading_and_in_check(tmp_path, monkeypatch):
    exercises = dict.fromkeys(
        ["kind_of", "centred", "clear", "by_town", "rain", "bars", "figure"], 1
    )
    exercises["spread"] = {"points": 1, "uses": ["centred"]}
    files = {"files/rain.csv": "town,rain\na,1.5\nb,\n"}
    course = make_course(tmp_path / "course", exercises, REFERENCE, CHECKS, files)
    graded = grade_all(course, {"right": REFERENCE, "wrong": edited(REFERENCE, *BUGS.values())})
    assert lost(graded["right"]) == set()
    assert lost(graded["wrong"]) == set(BUGS)
    assert not any(result.needs_review for result in graded["wrong"].values())

    pack = release(course, tmp_path / "student")
    monkeypatch.chdir(tmp_path / "student")
    assert lost(check_in_memory(pack, REFERENCE.replace("\nplt.show()", ""))) == set()


def crossed(value):
    return encoding.decode(json.loads(json.dumps(encoding.encode(value))))


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6, dtype="uint8").reshape(2, 3).T,
        np.array([np.nan, np.inf]),
        np.array(["a", "bc"]),
        np.zeros((0, 3)),
        np.array([1, "a", None], dtype=object),
        np.array([(1, 2.0)], dtype=[("a", int), ("b", float)]),
        np.array(["2020-01-02"], dtype="datetime64[D]"),
    ],
    ids=repr,
)
def test_an_array_crosses_unchanged(array):
    np.testing.assert_array_equal(crossed(array), array, strict=True)
    assert same(crossed(array), array)


def test_a_frame_crosses_unchanged():
    frame = pd.DataFrame(
        {
            "text": ["a", None, "a"],
            "count": pd.array([1, None, 3], dtype="Int64"),
            "kind": pd.Categorical(["x", "y", "x"]),
            "day": pd.to_datetime(["2020-01-02", None, "2021-03-04"]),
            "mixed": [1, "a", (2, 3)],
        },
        index=pd.Index([5, 5, 7], name="id"),
    )
    grouped = frame.groupby(["kind", "text"], observed=True)[["count"]].agg(["sum", "max"])
    for one in (frame, frame[:0].drop(columns="kind"), pd.DataFrame()):
        pd.testing.assert_frame_equal(crossed(one), one, check_index_type=False)
    assert same(crossed(grouped), grouped)
    assert not same(frame, frame.rename(columns={"day": "date"}))
