"""`guesskit history`: one student's work, scores and decisions, and their files."""

import re
from collections.abc import Iterator
from pathlib import Path

from guesskit.errors import GuesskitError, error_at
from guesskit.gradebook.attempts import Attempt, attempts
from guesskit.gradebook.contents import Contents
from guesskit.gradebook.recorded_course import changed_stages
from guesskit.gradebook.records import NO_STAGE
from guesskit.gradebook.reported import story
from guesskit.gradebook.scores import Scorer
from guesskit.gradebook.students import people_called
from guesskit.gradebook.term import term_rule, total
from guesskit.grading.folder import course_of, open_folder
from guesskit.reports.history import History, history_lines
from guesskit.reports.term import grades_of


def history(
    out: Path,
    student: str,
    stage: str | None = None,
    files: Path | None = None,
    course_folder: Path | None = None,
) -> Iterator[str]:
    with open_folder(out) as book:
        course, people = course_of(book, course_folder), book.people()
        stage = stage and course.stage(stage).name
        for place, person in enumerate(people_called(student, people, stage)):
            records = book.records(person.all_rows)
            scorer = Scorer(course, records, people, book.contents)
            card, arrivals = scorer.card(person), scorer.arrivals.of(person)
            decisions = {k: d for k, d in records.decisions.items() if d.row not in person.guessed}
            so_far = [s.name for s in course.graded_stages if s.name in book.fact("assigned", [])]
            seen = {*so_far, *(a.stage for a in arrivals), *(d.stage for d in decisions.values())}
            order = dict.fromkeys([*(s.name for s in course.graded_stages), *sorted(seen)])
            stages = [name for name in order if name in seen and stage in (None, name)]
            tries = {name: attempts(scorer.arrivals.ever(person, name)) for name in stages}
            kept = {(a.stage, copy.content) for a in arrivals for copy in a.copies}
            rows = {row for decision in decisions.values() for row in (decision.row, decision.to)}
            labels = {row: other.label for other in people for row in other.rows if row in rows}
            rule = term_rule(course, {name: course.stage(name).points for name in so_far})
            term = total(grades_of([card])[person.key], rule) if so_far[1:] and not stage else None
            reported = story(person, book.reported(person.rows))
            yield from [""] * bool(place)
            yield from history_lines(
                History(card, stages, tries, kept, decisions, reported, labels, term)
            )
            for name in changed_stages(course, [card], stages):
                yield f"`{name}` has changed since it was graded. Run `guesskit regrade {out}`."
            if files and not place:
                yield ""
                for name, own in tries.items():
                    for one in own:
                        folder = files / f"{name if name != NO_STAGE else 'unknown'}-{one.number}"
                        yield _write(book.contents, one, folder)


def _write(contents: Contents, attempt: Attempt, folder: Path) -> str:
    """The hand-in's files as they came. A gradebook of version 1 kept only the code."""
    if work := contents.work(attempt.arrival.work):
        kept = (file for file in work["files"] if "digest" in file)
        files = {file["path"]: contents.original(file["digest"]) for file in kept}
        line = f"Wrote {folder}"
    else:
        cells = contents.cells(attempt.copy.key) if attempt.arrival.entry.stage else []
        files = {
            "code.py": "\n\n".join(c.source for c in cells if c.is_code).encode(errors="replace")
        }
        place = attempt.arrival.listing.place
        line = f"Wrote only the code to {folder}. For the files, grade {place} again."
    for name, data in files.items():
        path = folder / re.sub(r'[\x00-\x1f:*?"<>|]', "_", name)
        try:
            if path.exists() and path.read_bytes() != data:
                raise GuesskitError(f"{path} would be overwritten. Give --files another folder.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
        except OSError as error:
            raise error_at(path, None, f"cannot be written ({error.strerror}).") from None
    return line
