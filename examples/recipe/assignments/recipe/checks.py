import pytest

from guesskit.checks import exercise


@exercise("factor")
def test_factor(student, reference):
    """It turns an amount for 4 into one for 10."""
    assert student.factor == pytest.approx(reference.factor)


@exercise("scaled")
def test_scaled(student, reference):
    """Each amount is for 10 people, and `recipe` is still for 4."""
    assert student.scaled == pytest.approx(reference.scaled)
    assert student.recipe == reference.recipe


@exercise("heaviest")
def test_heaviest(student):
    """It is the name of the largest amount."""
    assert student.heaviest == "flour"


@exercise("shopping_list")
def test_shopping_list(student, reference):
    """It has a text for each ingredient, with a whole number of grams."""
    assert student.shopping_list == reference.shopping_list
