import numpy as np

from guesskit.checks import exercise, hidden


@exercise("load_table")
def test_the_given_file(student):
    """It gives the numbers of weather.csv as an array."""
    student.load_table.agrees([("weather.csv",)])
    assert isinstance(student.load_table("weather.csv"), np.ndarray), "It should be a NumPy array."


@hidden
@exercise("load_table")
def test_another_file(student, tmp_path):
    """It reads the file that it is given."""
    (tmp_path / "cold.csv").write_text("day,low,high\n1,-9.5,-2\n2,-7,0.5\n")
    student.load_table.agrees([("cold.csv",)])


@exercise("anomalies", weight=2)
def test_columns(student, rng):
    """Each column is measured from its own mean."""
    large = np.array([[rng.uniform(-5, 30) for _ in range(3)] for _ in range(20)])
    student.anomalies.agrees([(np.array([[1.0, 10.0], [3.0, 30.0]]),), (large,)])


@exercise("anomalies")
def test_keeps_its_argument(student):
    """The array that it is given stays as it was."""
    student.anomalies.keeps([(np.array([[1.0, 10.0], [3.0, 30.0]]),)])


@exercise("plot_highs")
def test_data(student):
    """It draws each day's high."""
    [plot] = student.plot_highs.plots(np.array([[1, 2.0, 8.5], [2, 3.0, 9.0], [4, 1.0, 7.0]]))
    assert plot.series[0].x == [1, 2, 4]
    assert plot.series[0].y == [8.5, 9, 7]


@exercise("plot_highs")
def test_labels(student):
    """Both axes have their labels."""
    [plot] = student.plot_highs.plots(np.array([[1, 2.0, 8.5], [2, 3.0, 9.0]]))
    assert "day" in plot.xlabel.lower()
    assert "high" in plot.ylabel.lower()
