"""`guesskit demo --serve`: run the course server on a made-up class that has handed in work."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.course.data_files import write
from guesskit.course.load import load_course
from guesskit.course.model import Assignment
from guesskit.gradebook.storage.database import GRADEBOOK_FILE
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.adjust import DecisionRecorder
from guesskit.instructor.closing import close
from guesskit.instructor.folder import open_folder
from guesskit.instructor.sample_class import SampleWork
from guesskit.sandbox.guards import insist_on_containment
from guesskit.web.server.hand_ins.hand_in import accept
from guesskit.web.server.hand_ins.standing import is_open
from guesskit.web.server.links import current_links
from guesskit.web.server.refusals import Refusal
from guesskit.web.server.run import ServeOptions, serve
from guesskit.web.server.site import CourseSite, Visitor
from guesskit.web.server.students import regrades

# This lists each made-up student's attempts. A number picks a mistake, and None is right work.
_ATTEMPTS: list[list[int | None]] = [
    [0, 0, 0, 0],
    [None],
    [0, None],
    [1, 1, 1],
    [0, 0],
    [],
    [None],
    [2, 0, 0],
    [1, None],
    [],
    [1, 1],
    [2, 2],
    [None],
    [],
]
_STUDENTS = {f"made-up-{number:02}": own for number, own in enumerate(_ATTEMPTS, start=1)}
_SHOWN = next(iter(_STUDENTS))  # The demo prints this student's link.
_MARKER = "Instructor"
_REQUEST = "I think that my answer does what the lesson asks. Could you look at it again?"


def serve_demo(course_folder: Path | None, out: Path, port: int | None, browse: bool) -> None:
    """Serve the made-up class from `out`. A second run goes on with the first one's gradebook."""
    course, folder, roster = load_course(course_folder), out / "server", out / "made-up-roster.csv"
    insist_on_containment((str(course.folder), str(folder.resolve())))
    _refuse_another_class(folder, course.folder)
    rows = "".join(f"{key},{key}@example.edu\n" for key in _STUDENTS)
    try:
        write({roster.name: f"username,email\n{rows}"}, out, [roster.name])
    except OSError as error:
        raise GuesskitError(f"Cannot write to {out} ({error.strerror}). Use --out.") from None
    options = ServeOptions(
        course.folder, roster, markers=[_MARKER], port=port, browse=browse, prints_links=True
    )
    serve(folder, options, _prepare)


def _refuse_another_class(folder: Path, course: Path) -> None:
    if not (folder / GRADEBOOK_FILE).exists():
        return
    with open_folder(folder) as book:
        is_real = not book.meta("made_up") and {p.key for p in book.people()} - _STUDENTS.keys()
        if is_real or book.meta("course") not in (None, str(course)):
            raise GuesskitError(f"{folder} holds another class or course. Choose another --out.")


def _prepare(site: CourseSite) -> list[str]:
    """Hand in the class's work on the first run. Return a line that shows one student's link."""
    with open_folder(site.folder) as book, book.writing():
        if not book.meta("made_up"):
            book.set_meta("made_up", True)
            _simulate_class(site, book)
        link = current_links(book, book.people()).get(_SHOWN)
    return [f"The made-up student {_SHOWN}: {link or 'their link is revoked.'}"]


def _simulate_class(site: CourseSite, book: Gradebook) -> None:
    """Hand in work for the first two assignments. If there are two, release the first."""
    course, class_list, now = site.course, site.class_list(book), datetime.now(UTC)
    visitors = {p.key: Visitor(site, book, course, class_list, p) for p in class_list.people}
    assignments = [one for one in course.assignments if is_open(course, one)][:2]
    # The open assignment is handed in first, so that the workers take it first.
    for assignment in assignments[-1:]:
        work = SampleWork(course, assignment)
        for number, (key, attempts) in enumerate(_STUDENTS.items()):
            for count, mistake in enumerate(attempts, start=1):
                minutes = 2 + number + 9 * (len(attempts) - count)
                files = work.files(mistake, number, count)
                _hand_in(visitors[key], assignment, files, now - timedelta(minutes=minutes))
    for assignment in assignments[:-1]:
        work = SampleWork(course, assignment)
        for number, (key, attempts) in enumerate([*_STUDENTS.items()][:-1]):
            files = work.files(next(reversed(attempts), None), number, 1)
            _hand_in(visitors[key], assignment, files, now - timedelta(days=7, hours=number))
        close(DecisionRecorder(course, book, class_list.people, _MARKER), [assignment.name])
        regrades.ask(visitors[_SHOWN], *work.exercise_with(0), _REQUEST)


def _hand_in(visitor: Visitor, assignment: Assignment, files: dict[str, str], at: datetime) -> None:
    sent = [(path, text.encode()) for path, text in files.items()]
    with suppress(Refusal):  # The course may limit attempts, or may have opened only today.
        accept(visitor, assignment.name, sent, at)
