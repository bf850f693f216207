from guesskit.checks import exercise, hidden


@exercise("digit_sum", weight=2)
def test_sums(student):
    """It adds up the digits."""
    student.digit_sum.agrees([(number,) for number in (0, 7, 10, 472, 90_009)])


@exercise("digit_sum")
def test_recursion(source):
    """It calls itself, and has no loop."""
    source("digit_sum").must_not_loop()
    source("digit_sum").must_recurse()


@exercise("digit_sum")
def test_docstring(source):
    """It has a docstring."""
    source("digit_sum").must_have_docstring()


@exercise("merge")
def test_merges(student, source):
    """It merges without `sorted` or `sort`, and leaves its lists as they are."""
    source("merge").must_not_use("sorted", "sort")
    student.merge.agrees([([], []), ([1], []), ([2], [1]), ([1, 3, 3], [2, 3, 9])], unchanged=True)


@hidden
@exercise("merge")
def test_longer_lists(student, source, rng):
    """It merges longer lists too, by itself."""
    source("merge").must_not_use("sorted", "sort")
    lists = [sorted(rng.choices(range(-9, 10), k=rng.randrange(12))) for _ in range(60)]
    student.merge.agrees(zip(lists, lists[1:], strict=False))
