"""Prepare a folder for the course server, and build its web app."""

from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from typing import cast

from flask import Blueprint, Flask

from guesskit._util.errors import GuesskitError
from guesskit.course.model import Course
from guesskit.gradebook.outdated import refuse_renamed
from guesskit.gradebook.people.linking import link_people
from guesskit.gradebook.people.roster import Roster, put_roster
from guesskit.gradebook.storage.database import GRADEBOOK_FILE
from guesskit.gradebook.storage.migrations.to_version_4 import migrate_digests
from guesskit.instructor.folder import open_folder
from guesskit.instructor.grade_class import refuse_to_overwrite
from guesskit.web.jobs.course_versions import CourseWatcher
from guesskit.web.marking import app as marking_app
from guesskit.web.marking.access import ANYONE, register_behind, set_up_team
from guesskit.web.marking.context import MarkingSite
from guesskit.web.marking.rubrics import import_saved_rubrics
from guesskit.web.server.hand_ins import api
from guesskit.web.server.lti.lti_pages import add_lms_pages
from guesskit.web.server.refusals import MOST_BYTES
from guesskit.web.server.site import CourseSite
from guesskit.web.server.staff import link_pages, live_pages
from guesskit.web.server.students.student_pages import add_student_pages

MOST_REQUEST_BYTES = MOST_BYTES * 3 // 2  # A hand-in grows by a third in base64.


def open_site(
    folder: Path,
    watcher: CourseWatcher,
    roster: Roster | None = None,
    markers: Sequence[str] = (),
    hide_names: bool = False,
    new_links: bool = False,
) -> CourseSite:
    """Open the gradebook in `folder`, or make it, and add the roster to it.

    Work that waits for a regrade does not stop the server, since students must be able to hand in.
    """
    course = watcher.version.course
    if not course.assignments:
        raise GuesskitError("This course has no exercises, so there is nothing to hand in.")
    refuse_to_overwrite(folder)
    with open_folder(folder, create=True) as book:
        (folder / GRADEBOOK_FILE).chmod(0o600)  # It is about to hold every student's link.
        watcher.check = partial(_refuse_renames, folder)
        watcher.check(course)
        migrate_digests(book, course)
        with book.writing():
            book.set_meta("course", str(course.folder))
            if roster:
                put_roster(book, roster, None)
                link_people(book)
        import_saved_rubrics(course, book)
        team = set_up_team(book, markers, new_links)
    return CourseSite(MarkingSite(folder, course.folder, team, [], hide_names, watcher), watcher)


def _refuse_renames(folder: Path, course: Course) -> None:
    """Refuse a course in which earlier work, or its receipts, would belong to no assignment."""
    now_in = {stage: one.name for one in course.assignments for stage in one.stages}
    with open_folder(folder) as book:
        refuse_renamed(course, book)
        for name, receipt in {one.assignment: one for one in book.receipts.after()}.items():
            for part in book.blobs.manifest(receipt.manifest)["stage"].split():
                if now_in.get(part, name) != name:
                    raise GuesskitError(
                        f"Students have receipts for `{part}` in the assignment `{name}`, but it "
                        f"is now in `{now_in[part]}`. Put that back. You can change a `title`."
                    )


def create_app(site: CourseSite, port: int, hosts: Collection[str], public_url: str) -> Flask:
    """Add the course server's routes to the marking app."""
    app = marking_app.create_app(site.marking, port, hosts, public_url)
    app.config.update(COURSE_SITE=site, MAX_CONTENT_LENGTH=MOST_REQUEST_BYTES)
    app.register_blueprint(live_pages.routes)
    app.register_blueprint(link_pages.routes)
    register_behind(app, cast(Blueprint, app.blueprints["shared"]), ANYONE)
    register_behind(app, api.routes, api.GATE)
    add_student_pages(app, site)
    add_lms_pages(app, site)
    return app
