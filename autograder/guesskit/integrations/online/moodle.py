"""Translate between a Moodle course and the records of `client.py`."""

import html
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from bs4 import BeautifulSoup

from guesskit.integrations.online.client import (
    FILE_NAME,
    GradeChange,
    LmsAssignment,
    LmsAttempt,
    LmsFile,
    LmsGrade,
    LmsStudent,
    LmsSubmission,
    LmsTeam,
    Refused,
)
from guesskit.integrations.online.moodle_api import MoodleApi, MoodleRefused
from guesskit.integrations.online.session import SiteSession
from guesskit.reports.exports.lms_comment import as_paragraph, others_words, our_comments

Json = dict[str, Any]

# With this setting, Moodle gives a name that has several translations in only one language.
_AS_SHOWN = {"moodlewssettingfilter": True}
_AS_STORED = {"moodlewssettingraw": True, "moodlewssettingfileurl": False}
_NO_GRADE = -1
_DECIMALS = 5  # Moodle stores a grade with this many.
_HTML = 1  # Moodle's number for that text format
_ID_FIELDS = {"moodle_user": "id", "username": "username", "email": "email", "number": "idnumber"}
_OVERRIDDEN = "Their grade is overridden in Moodle's gradebook."
_FILTERED = (
    "Moodle gives a student's overrides only if its grading table shows them. Open `View all "
    "submissions` for this assignment, clear its filters and initials, and pull again."
)


@dataclass(frozen=True)
class _Feedback:
    """This is the rest of a student's feedback, which must be sent again when a grade is saved."""

    attempt: int
    workflow_state: str
    comment: str  # the whole comment box, as HTML
    other_files: tuple[LmsFile, ...]
    may_be_locked: bool  # This is true if Moodle's gradebook could not be read.


class MoodleClient:
    """One course on a Moodle site. The token must be that of a teacher who can edit the course."""

    system = "Moodle"
    can_excuse = False  # Moodle's web services cannot exclude a grade.

    def __init__(self, session: SiteSession, course_id: str) -> None:
        self._api = MoodleApi(session)
        self._course_id = course_id
        self._participants: dict[str, dict[str, Json]] = {}

    def title(self) -> str:
        self.students()  # Only a teacher may list them.
        return html.unescape(self._course["fullname"])

    def students(self) -> list[LmsStudent]:
        return self._students

    def assignments(self) -> list[LmsAssignment]:
        return [self._assignment(settings) for settings in self._course["assignments"]]

    def submissions(self, assignment: LmsAssignment) -> list[LmsSubmission]:
        by_team = self._settings(assignment)["teamsubmission"]
        # A team's work is on a row for user 0. Its members have rows too, but those have no files.
        rows = self._rows("submissions", assignment, **_AS_STORED)
        work = {(row["userid"], row["groupid"]): row for row in rows}
        flags = self._rows("user_flags", assignment)
        extensions = {str(row["userid"]): row["extensionduedate"] for row in flags}
        found = []
        for student, participant in self._participants_of(assignment).items():
            # Students in no group, or in several, share the work of group 0, the Default group.
            group = participant.get("groupid", 0)
            latest = work.get((0, group) if by_team else (int(student), 0))
            attempts = self._attempts(assignment, student, latest) if latest else ()
            due, why_unknown = self._deadline(assignment, student, extensions.get(student))
            team_name = html.unescape(participant.get("groupname", ""))
            submission = LmsSubmission(
                student,
                attempts,
                team=LmsTeam(str(group), team_name) if group else None,
                due=due,
                is_due_known=not why_unknown,
                why_due_unknown=why_unknown,
                is_reopened=bool(latest and latest["status"] == "reopened"),
                is_owner_unknown=bool(by_team and attempts and not group),
            )
            found.append(submission)
        return found

    def download(self, file: LmsFile) -> bytes:
        return self._api.download(file)

    def grades(self, assignment: LmsAssignment, students: Collection[str]) -> list[LmsGrade]:
        participants = self._participants_of(assignment)
        found = []
        for student in filter(participants.__contains__, students):
            try:
                found.append(self._grade(assignment, student))
            except MoodleRefused as refusal:  # They may just have left the course.
                found.append(LmsGrade(student, locked=f"Their grade cannot be read. {refusal}"))
        return found

    def send(self, assignment: LmsAssignment, present: LmsGrade, change: GradeChange) -> None:
        stored = present.details
        if present.locked or not isinstance(stored, _Feedback):
            raise Refused(present.locked)
        score = present.score if change.score is None else round(change.score, _DECIMALS)
        most = assignment.max_points or 0
        if score is not None and not 0 <= score <= most:
            # Moodle would drop the grade and report success, but would save the comment about it.
            raise Refused(f"Moodle takes only grades from 0 to {most:g} here, and not {score:g}.")
        comment, files = stored.comment, {}
        if change.comment is not None:
            lines = change.comment.splitlines()[:-1]  # The last line is the checksum.
            comment = others_words(comment, lines, is_html=True) + as_paragraph(change.comment)
        elif assignment.takes_comment and present.is_feedback_hidden:
            raise Refused("The grade cannot be saved without replacing its unreleased comment.")
        if change.file is not None:
            # These files replace all the feedback files, so other people's are sent again.
            others = {file.name: self.download(file) for file in stored.other_files}
            files = {"files_filemanager": self._api.upload(others | {FILE_NAME: change.file})}

        def save(text: str, **plugins: object) -> None:
            if assignment.takes_comment:  # Moodle needs the comment even if it does not change.
                plugins["assignfeedbackcomments_editor"] = {"text": text, "format": _HTML}
            self._api.call(
                "mod_assign_save_grade",
                assignmentid=assignment.id,
                userid=present.student,
                grade=_NO_GRADE if score is None else score,
                attemptnumber=stored.attempt,
                addattempt=False,
                workflowstate=stored.workflow_state,
                applytoall=False,  # The members of a team may have different penalties or marks.
                plugindata=plugins,
            )

        if stored.may_be_locked and score != present.score:
            # If the grade is locked, Moodle ignores the new grade but still saves the feedback. So
            # the grade is first sent with the old feedback, and is read back.
            save(stored.comment)
            if self._grade(assignment, present.student).score != score:
                raise Refused("Moodle dropped the grade. Its gradebook may lock or override it.")
        save(comment, **files)

    @cached_property
    def _course(self) -> Json:
        reply = self._api.call(
            "mod_assign_get_assignments",
            courseids=[self._course_id],
            includenotenrolledcourses=True,
            **_AS_SHOWN,
        )
        if not reply["courses"]:
            raise Refused(f"Moodle has no course {self._course_id} that this token's user can see.")
        course: Json = reply["courses"][0]
        return course

    @cached_property
    def _students(self) -> list[LmsStudent]:
        options = {
            "withcapability": "mod/assign:submit",
            "onlyactive": 1,
            "userfields": ",".join(["fullname", *_ID_FIELDS.values()]),
        }
        try:
            users = self._api.call(
                "core_enrol_get_enrolled_users",
                courseid=self._course["id"],
                options=[{"name": name, "value": value} for name, value in options.items()],
            )
        except MoodleRefused as refusal:
            raise Refused(
                f"The token must be that of a teacher who can edit this course. {refusal}"
            ) from None
        return [
            LmsStudent(
                str(user["id"]),
                user["fullname"],
                {kind: str(user[key]) for kind, key in _ID_FIELDS.items() if user.get(key)},
            )
            for user in users
        ]

    def _settings(self, assignment: LmsAssignment) -> Json:
        listed: list[Json] = self._course["assignments"]
        return next(one for one in listed if str(one["id"]) == assignment.id)

    def _assignment(self, settings: Json) -> LmsAssignment:
        module = self._api.call("core_course_get_course_module", cmid=settings["cmid"])["cm"]
        plugins = {(config["subtype"], config["plugin"]) for config in settings["configs"]}
        is_anonymous = bool(settings["blindmarking"] and not settings["revealidentities"])
        steps = ["reveal student identities"] * is_anonymous
        steps += ["set its marking workflow state to Released"] * settings["markingworkflow"]
        after_push = f"Students see a grade only once you {' and '.join(steps)} in Moodle."
        return LmsAssignment(
            str(settings["id"]),
            html.unescape(settings["name"]),
            max_points=settings["grade"] if settings["grade"] > 0 else None,
            due=_time(settings["duedate"]),
            is_anonymous=is_anonymous,
            has_work=not settings["nosubmissions"],
            takes_comment=("assignfeedback", "comments") in plugins,
            takes_file=("assignfeedback", "file") in plugins,
            cannot_push=_why_no_grades(settings, module),
            after_push=after_push if steps else "",
        )

    def _rows(self, kind: str, assignment: LmsAssignment, **options: object) -> list[Json]:
        """Return all of an assignment's `submissions`, `user_flags` or `grades`."""
        reply = self._api.call(f"mod_assign_get_{kind}", assignmentids=[assignment.id], **options)
        if any(warning["warningcode"] == "1" for warning in reply["warnings"]):
            raise Refused(f"Moodle does not let this token's user grade {assignment.name}.")
        return [row for one in reply["assignments"] for row in one[kind.replace("_", "")]]

    def _participants_of(self, assignment: LmsAssignment) -> dict[str, Json]:
        """Return the students who have the assignment, by id, each with their team."""
        if assignment.id not in self._participants:
            listed = self._api.call(
                "mod_assign_list_participants",
                assignid=assignment.id,
                groupid=0,
                filter="",
                onlyids=True,
                includeenrolments=False,
                tablesort=False,  # Otherwise the filters of the teacher's grading table apply.
                **_AS_SHOWN,
            )
            by_id = {str(participant["id"]): participant for participant in listed}
            enrolled = [student.id for student in self.students() if student.id in by_id]
            self._participants[assignment.id] = {id_: by_id[id_] for id_ in enrolled}
        return self._participants[assignment.id]

    def _deadline(
        self, assignment: LmsAssignment, student: str, extension: int | None
    ) -> tuple[datetime | None, str]:
        """Return a student's deadline, and the reason if their overrides could not be read."""
        if extension:  # In Moodle, an extension takes priority over any override.
            return _time(extension), ""
        try:
            reply = self._api.call(
                "mod_assign_get_participant", assignid=assignment.id, userid=student
            )
        except MoodleRefused as refusal:
            return assignment.due, _FILTERED if refusal.code == "userisfilteredout" else str(
                refusal
            )
        return _time(reply["duedate"]), ""

    def _status(self, assignment: LmsAssignment, student: str) -> Json:
        status: Json = self._api.call(
            "mod_assign_get_submission_status", assignid=assignment.id, userid=student, **_AS_STORED
        )
        return status

    def _attempts(
        self, assignment: LmsAssignment, student: str, latest: Json
    ) -> tuple[LmsAttempt, ...]:
        rows = [latest]
        if latest["attemptnumber"]:
            earlier = self._status(assignment, student).get("previousattempts", [])
            rows += [attempt["submission"] for attempt in earlier]
        attempts = (
            LmsAttempt(
                row["attemptnumber"] + 1,  # Moodle's pages count from 1.
                datetime.fromtimestamp(row["timemodified"], UTC),
                tuple(_handed_in(row)),
                is_draft=row["status"] != "submitted",
            )
            for row in sorted(rows, key=lambda row: row["attemptnumber"])
            if row["status"] in ("submitted", "draft")
        )
        return tuple(attempt for attempt in attempts if attempt.files)

    def _grade(self, assignment: LmsAssignment, student: str) -> LmsGrade:
        settings, status = self._settings(assignment), self._status(assignment, student)
        last = status.get("lastattempt", {})
        work = last.get("teamsubmission" if settings["teamsubmission"] else "submission", {})
        feedback = status.get("feedback", {})
        record, plugins = feedback.get("grade"), feedback.get("plugins", [])
        state = last.get("gradingstatus", "notmarked") if settings["markingworkflow"] else ""
        is_hidden = state not in ("", "released")
        locked = self._gradebook_lock(assignment, student)
        is_later_attempt = bool(work.get("attemptnumber"))
        if is_later_attempt and work["status"] != "submitted":
            locked = "Their work was reopened, and they have not submitted the new attempt."
            previous: Json = next(iter(status.get("previousattempts", [])), {})
            work, record = previous.get("submission", work), previous.get("grade")
            plugins = previous.get("feedbackplugins", [])
        elif feedback.get("gradefordisplay") and _score(record) is None and not is_later_attempt:
            locked = _OVERRIDDEN  # The gradebook has a grade that the assignment did not give it.
        elif not record and (is_hidden or assignment.is_anonymous):
            # The status leaves out a grade that is not yet in Moodle's gradebook.
            records = self._rows("grades", assignment)
            record = next((row for row in records if str(row["userid"]) == student), None)
            if is_hidden and settings["teamsubmission"] and "submission" not in last:
                locked = "Moodle hides this member's grade until it is released. Enter it there."
        comment = _typed_text(plugins, "comments")
        files = {file.name: file for file in _files(plugins, "file", record)}
        ours = files.pop(FILE_NAME, None)
        may_have_feedback = is_hidden and not plugins and record and record["grader"] > 0
        return LmsGrade(
            student,
            attempt=_stamp(work) if work.get("status", "new") != "new" else "",
            score=_score(record),
            locked=locked or "",
            comment=our_comments(BeautifulSoup(comment, "html.parser").get_text(" ")),
            file=ours,
            is_feedback_hidden=is_hidden and not plugins,
            at_risk=("any comment or file that is not yet released",) if may_have_feedback else (),
            details=_Feedback(
                work.get("attemptnumber", 0),
                "readyforreview" if state == "notmarked" else state,  # This is `Marking completed`.
                comment,
                tuple(files.values()),
                may_be_locked=locked is None,
            ),
        )

    def _gradebook_lock(self, assignment: LmsAssignment, student: str) -> str | None:
        """Return why Moodle's gradebook would make it ignore a new grade.

        Return an empty string if it would not, and None if the gradebook cannot be read.
        """
        try:
            reply = self._api.call(
                "gradereport_user_get_grade_items", courseid=self._course_id, userid=student
            )
        except MoodleRefused:  # It fails if any of the course's grade items has `&` in its name.
            return None
        for item in (item for user in reply["usergrades"] for item in user["gradeitems"]):
            place = (item["itemmodule"], str(item["iteminstance"]), item["itemnumber"])
            if place == ("assign", assignment.id, 0):
                if item.get("gradeislocked"):
                    return "Their grade is locked in Moodle's gradebook."
                if item.get("gradeisoverridden"):
                    return _OVERRIDDEN
        return ""


def _why_no_grades(settings: Json, module: Json) -> str:
    """Say why an assignment cannot take our grades, if it cannot."""
    if settings["grade"] <= 0:  # A negative number is the id of a scale.
        return "It is not graded in points. Set its grade's type to Point in Moodle."
    if any(area["method"] for area in module.get("advancedgrading", [])):
        return (
            "Moodle takes its grade from a rubric or a marking guide. "
            "Set its grading method to Simple direct grading."
        )
    if settings["teamsubmission"] and settings["attemptreopenmethod"] not in ("none", "manual"):
        return (
            "The first member's grade could reopen a team's work, and the others would get none. "
            "Set its additional attempts to Manually in Moodle."
        )
    return ""


def _time(seconds: int) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def _score(record: Json | None) -> float | None:
    score = float(record["grade"] or _NO_GRADE) if record else _NO_GRADE
    return score if score >= 0 else None


def _stamp(row: Json) -> str:
    """Return a text that changes whenever a submission or a grade is saved."""
    return f"{row['id']}:{row['timemodified']}"


def _handed_in(submission: Json) -> Iterator[LmsFile]:
    """Yield a submission's files, and its online text under the name that Moodle's zip gives it."""
    plugins = submission.get("plugins", [])
    yield from _files(plugins, "file", submission)
    if text := _typed_text(plugins, "onlinetext"):
        page = f'<!DOCTYPE html><html><head><meta charset="UTF-8"></head><body>{text}</body></html>'
        content = page.encode()
        yield LmsFile(
            "onlinetext.html", f"text {_stamp(submission)}", len(content), content=content
        )
    yield from _files(plugins, "onlinetext", submission)


def _files(plugins: list[Json], kind: str, owner: Json | None) -> Iterator[LmsFile]:
    """Yield the files that one plugin holds for a submission or a grade."""
    areas = (area for one in plugins if one["type"] == kind for area in one.get("fileareas", []))
    for file in (file for area in areas for file in area.get("files", [])):
        url, size = file["fileurl"], file["filesize"]
        version = f"{url} {file['timemodified']} {size} {_stamp(owner) if owner else ''}"
        yield LmsFile((file["filepath"] + file["filename"]).lstrip("/"), version, size, url)


def _typed_text(plugins: list[Json], kind: str) -> str:
    fields = (one.get("editorfields", []) for one in plugins if one["type"] == kind)
    return "".join(field["text"] for group in fields for field in group)
