"""A student's work as the gradebook keeps it: their code, and the file that it came in."""

from collections.abc import Callable
from functools import cache

from guesskit.course.handout import lesson_digests
from guesskit.course.model import Course
from guesskit.gradebook.attempts import Attempt
from guesskit.gradebook.contents import Contents
from guesskit.gradebook.scores import Scored
from guesskit.reports.own_code import Listing, own_listings, with_modules


def code_reader(course: Course, contents: Contents) -> Callable[[Scored], list[Listing]]:
    stages = {stage.name: stage for stage in course.graded_stages}
    lesson = cache(lambda name: lesson_digests(course, stages[name]) if name in stages else ())

    def listings(scored: Scored) -> list[Listing]:
        if not scored.code:
            return []
        cells = with_modules(*contents.program(scored.code))
        return list(own_listings(cells, lesson(scored.stage), scored.result.lines))

    return listings


def uploaded_file(contents: Contents, attempt: Attempt) -> tuple[str, bytes] | None:
    """Its path in the download, and its bytes: a zip, if it was in one. None if it was not kept."""
    for file in (contents.work(attempt.arrival.work) or {"files": []})["files"]:
        if "digest" in file and f"{attempt.copy.file}/".startswith(f"{file['path']}/"):
            return file["path"], contents.original(file["digest"])
    return None
