"""Ways for tests to grade a piece of code."""

from contextlib import contextmanager, nullcontext
from textwrap import dedent

from guesskit.checking.grade import open_grader
from guesskit.program.cells import NO_FILES, Cell

_MISTAKE_DIGESTS = {}
_SHARED_GRADERS = []


def reference(course, stage):
    return course.reference_file(course.stage(stage)).read_text(encoding="utf-8")


def edited(text, *replacements):
    for old, new in replacements:
        assert old in text, old
        text = text.replace(old, new)
    return text


@contextmanager
def sharing_a_grader(course):
    """Have `graded` use one grader for this course, as a worker does for a whole class."""
    with open_grader(course) as grader:
        _SHARED_GRADERS.append(grader)
        try:
            yield
        finally:
            _SHARED_GRADERS.pop()


def graded(course, stage, cells, only=None, files=NO_FILES, **options):
    shared = next((g for g in _SHARED_GRADERS if g.course is course and not options), None)
    opened = nullcontext(shared) if shared else open_grader(course, stages=[stage], **options)
    with opened as grader:
        # As the workers of one run do, tests of one course run each known mistake only once.
        grader.learnt = _MISTAKE_DIGESTS.setdefault(repr(course), {})
        return grader.grade(stage, cells, only, files)


def grade(course, stage, *cells, only=None, **options):
    """The results by exercise, for a notebook with these code cells."""
    stage = course.stage(stage)
    cells = [Cell(number, dedent(text).strip("\n")) for number, text in enumerate(cells, start=1)]
    results = graded(course, stage, cells, only, **options)
    return {result.name: result for result in results}


def grade_one(course, exercise, *cells, **options):
    stage = course.exercise(exercise)[0]
    return grade(course, stage.name, *cells, only=[exercise], **options)[exercise]


def broken_rules(result):
    return [rule.title for rule in result.rules if rule.status != "passed"]
