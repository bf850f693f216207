import pytest

from guesskit.checks import exercise, hidden


@exercise("coins", weight=2)
@pytest.mark.parametrize(
    ("cents", "coins"), [(41, 4), (0, 0), (160, 7), pytest.param(99, 9, marks=hidden)]
)
def test_counts(student, cents, coins):
    """It prints the fewest coins."""
    student.coins.run().types(cents).prints(f"Coins: {coins}").exits(0)


@exercise("coins")
def test_asks_again(student):
    """It asks again after what is no amount."""
    student.coins.run().types("lots", "-1", "").asks().types(30).prints("Coins: 2").exits(0)


@exercise("coins", weight=2)
def test_argument(student):
    """It takes the amount from the command line."""
    student.coins.run(41).prints("Coins: 4").exits(0)


@exercise("coins")
def test_bad_argument(student):
    """A bad argument gets a line on its usage, and the exit status 1."""
    student.coins.run("lots").prints("Usage").exits(1)
