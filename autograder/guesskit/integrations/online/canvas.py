"""Talk to Canvas's REST API, through canvasapi."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from html import escape
from typing import Any
from urllib.parse import urljoin

from canvasapi import exceptions
from canvasapi.paginated_list import PaginatedList
from canvasapi.requester import Requester
from canvasapi.util import combine_kwargs

from guesskit.integrations.online.client import (
    FILE_NAME,
    GradeChange,
    LmsAssignment,
    LmsAttempt,
    LmsError,
    LmsFile,
    LmsGrade,
    LmsStudent,
    LmsSubmission,
    LmsTeam,
    Refused,
    TokenRefused,
)
from guesskit.integrations.online.session import SiteSession
from guesskit.reports.exports.lms_comment import has_our_comment

Json = dict[str, Any]

_ID_FIELDS = {"canvas": "id", "username": "login_id", "email": "email", "number": "sis_user_id"}
_TYPES_OF_WORK = {"online_upload", "online_text_entry", "online_url"}


class CanvasClient:
    """One course on a Canvas site. `LmsClient` says what its methods do."""

    system = "Canvas"
    can_excuse = True

    def __init__(self, session: SiteSession, course_id: str) -> None:
        self._session, self._api = session, Requester(session.site, session.placeholder)
        self._api._session = session  # canvasapi has no public way to take a session.
        self._course = f"courses/{course_id}"
        # If an assignment gives a whole group one grade, this has the id of its set of groups.
        self._shared_grades: dict[str, int] = {}
        # Canvas gives missing work this share of the points, if the course has such a policy.
        self._share_if_missing: float | None = None

    def title(self) -> str:
        with self._asking_to("show this course"):
            return str(self._ask("GET", self._course)["name"])

    def students(self) -> list[LmsStudent]:
        return self._students

    @cached_property
    def _students(self) -> list[LmsStudent]:
        with self._asking_to("list the students"):
            path = f"{self._course}/search_users"
            users = self._list(path, enrollment_type=["student"], include=["email"])
            return [_student(user) for user in users]

    def assignments(self) -> list[LmsAssignment]:
        with self._asking_to("show the late policy, which needs the right to edit grades"):
            try:
                policy = self._ask("GET", f"{self._course}/late_policy")["late_policy"]
            except exceptions.ResourceDoesNotExist:
                policy = {}
            if policy.get("missing_submission_deduction_enabled"):
                self._share_if_missing = 1 - float(policy["missing_submission_deduction"]) / 100
            deducts = policy.get("late_submission_deduction_enabled")
            deducts = bool(deducts and float(policy["late_submission_deduction"]))
        with self._asking_to("list the assignments"):
            listed = self._list(f"{self._course}/assignments", override_assignment_dates=False)
            found = [one for one in listed if one.get("published", True)]
            self._shared_grades = {
                str(one["id"]): one["group_category_id"]
                for one in found
                if one.get("group_category_id") and not one["grade_group_students_individually"]
            }
            return [_assignment(one, deducts) for one in found]

    def submissions(self, assignment: LmsAssignment) -> list[LmsSubmission]:
        with self._asking_to(f"list the submissions for `{assignment.name}`"):
            teammates = self._teammates(assignment)
            rows = self._list(self._path(assignment), include=["submission_history", "group"])
            return [_submission(row, assignment, teammates) for row in rows]

    def _teammates(self, assignment: LmsAssignment) -> dict[str, tuple[str, ...]]:
        """Return, by student, the others whom Canvas gives the same grade.

        Canvas uses the groups as they are now, and not as they were when the work was handed in.
        """
        if not (category := self._shared_grades.get(assignment.id)):
            return {}
        groups = self._list(f"group_categories/{category}/groups")
        members = (self._list(f"groups/{group['id']}/users") for group in groups)
        teams = [{str(user["id"]) for user in users} for users in members]
        return {member: tuple(sorted(team - {member})) for team in teams for member in team}

    def grades(self, assignment: LmsAssignment, students: Collection[str]) -> list[LmsGrade]:
        enrolled, path = {one.id for one in self._students}, self._path(assignment)
        include, share = ["submission_comments"], self._share_if_missing
        if_missing = None if share is None else round(share * (assignment.max_points or 0), 2)
        with self._asking_to(f"show the grades for `{assignment.name}`"):
            if len(students) == 1:
                try:
                    rows = [self._ask("GET", f"{path}/{min(students)}", include=include)]
                except exceptions.ResourceDoesNotExist:
                    rows = []
            else:
                rows = self._list(path, include=include)
            return [_grade(r, enrolled, if_missing) for r in rows if str(r["user_id"]) in students]

    def send(self, assignment: LmsAssignment, present: LmsGrade, change: GradeChange) -> None:
        """Set the grade, and then replace our comment, since an edit cannot change its file."""
        path = f"{self._path(assignment)}/{present.student}"
        with self._asking_to("take this grade"):
            if change.excuse:
                self._ask("PUT", path, submission={"excuse": True})
            elif change.score is not None:
                grade = {"posted_grade": change.score}
                self._ask("PUT", path, submission=grade, prefer_points_over_scheme=True)
        if change.comment is None:
            return
        with self._asking_to("take this comment"):
            # Canvas may read a comment as HTML. A space keeps `<class 'int'>` from being a tag.
            comment: Json = {"text_comment": re.sub(r"[<&](?=\S)", r"\g<0> ", change.comment)}
            if present.attempt:
                comment["attempt"] = present.attempt
            if change.file is not None:
                comment["file_ids"] = [self._upload(f"{path}/comments/files", change.file)]
            for number in present.details if isinstance(present.details, list) else ():
                self._api.request("DELETE", f"{path}/comments/{number}")
            self._ask("PUT", path, comment=comment)

    def download(self, file: LmsFile) -> bytes:
        headers = {"Authorization": f"Bearer {self._session.placeholder}"}
        reply = self._session.get(file.url, headers=headers)
        if reply.status_code == 401 and "WWW-Authenticate" in reply.headers:
            raise TokenRefused(self._session.site)
        if not reply.ok:
            raise Refused(f"Canvas would not give {file.name} (HTTP {reply.status_code}).")
        return reply.content

    def _upload(self, path: str, data: bytes) -> int:
        """Upload a file in Canvas's three steps, and return its id.

        canvasapi's own upload posts a comment of its own, and takes the last step without a token.
        """
        place = self._ask("POST", path, name=FILE_NAME, size=len(data), content_type="text/html")
        url, files = place["upload_url"], {"file": (FILE_NAME, data, "text/html")}
        reply = self._session.post(url, place["upload_params"], files=files, allow_redirects=False)
        if not reply.ok:
            raise Refused(f"Canvas would not store the feedback (HTTP {reply.status_code}).")
        if location := reply.headers.get("Location"):
            reply = self._api.request("GET", _url=urljoin(url, location))
        return int(reply.json()["id"])

    def _path(self, assignment: LmsAssignment) -> str:
        return f"{self._course}/assignments/{assignment.id}/submissions"

    def _ask(self, method: str, path: str, **parameters: object) -> Any:
        return self._api.request(method, path, _kwargs=combine_kwargs(**parameters)).json()

    def _list(self, path: str, **parameters: object) -> list[Json]:
        """Return every page's rows as they came.

        canvasapi's own classes try to read each value as a date, which is slow for a large class.
        """
        query = combine_kwargs(**parameters)
        return list(PaginatedList(lambda _, row: row, self._api, "GET", path, _kwargs=query))

    @contextmanager
    def _asking_to(self, action: str) -> Iterator[None]:
        """Turn canvasapi's errors, and those of a reply that is not as documented, into ours."""
        try:
            yield
        except exceptions.InvalidAccessToken:
            raise TokenRefused(self._session.site) from None
        except exceptions.CanvasException as error:
            raise Refused(f"Canvas refused to {action}: {str(error)[:200].rstrip('.')}.") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            site = self._session.site
            raise LmsError(
                f"{site} did not answer as Canvas does, when asked to {action}."
            ) from None


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def _student(user: Json) -> LmsStudent:
    ids = {kind: str(user[field]) for kind, field in _ID_FIELDS.items() if user.get(field)}
    return LmsStudent(str(user["id"]), user.get("sortable_name") or user["name"], ids)


def _assignment(one: Json, deducts: bool) -> LmsAssignment:
    cannot_push = after_push = ""
    if one.get("grading_type") in ("pass_fail", "not_graded"):
        cannot_push = "It takes no points. In Canvas, set its `Display Grade as` to Points."
    elif one.get("moderated_grading") and not one.get("grades_published"):
        cannot_push = (
            "Its grading is moderated, so Canvas takes no grades before they are released."
        )
    if one.get("post_manually"):
        after_push = "Students see nothing until you choose `Post grades` in Canvas's gradebook."
    takes_work = bool(_TYPES_OF_WORK.intersection(one["submission_types"]))
    return LmsAssignment(
        str(one["id"]),
        one["name"],
        one.get("points_possible"),
        _time(one.get("due_at")),
        deducts_for_lateness=deducts and bool(one.get("points_possible")),
        is_anonymous=bool(one.get("anonymize_students")),
        has_work=takes_work and one.get("has_submitted_submissions", True),
        cannot_push=cannot_push,
        after_push=after_push,
    )


def _submission(
    row: Json, assignment: LmsAssignment, teammates: dict[str, tuple[str, ...]]
) -> LmsSubmission:
    """Translate a submission. Canvas has put any override's deadline in `cached_due_date`."""
    student, group = str(row["user_id"]), row.get("group") or {}
    versions = {one["attempt"]: one for one in row["submission_history"] if one.get("submitted_at")}
    attempts = (
        LmsAttempt(number, datetime.fromisoformat(one["submitted_at"]), tuple(_files(one)))
        for number, one in sorted(versions.items())
    )
    # A teacher may set the status by hand, to say that work is not late, or how late it is.
    has_own_status = row.get("late_policy_status") in ("none", "extended", "late")
    return LmsSubmission(
        student,
        tuple(attempt for attempt in attempts if attempt.files),
        LmsTeam(str(group["id"]), group["name"] or f"Group {group['id']}")
        if group.get("id")
        else None,
        _time(row["cached_due_date"]) if "cached_due_date" in row else assignment.due,
        is_due_known="cached_due_date" in row and not has_own_status,
        is_excused=bool(row.get("excused")),
        graded_with=teammates.get(student, ()),
    )


def _files(attempt: Json) -> Iterator[LmsFile]:
    """Yield an attempt's files. Typed text or a link becomes an HTML file, as in Canvas's zip."""
    kind, version = attempt.get("submission_type"), f"{attempt['id']} {attempt['attempt']}"
    if kind == "online_text_entry":
        text = (attempt.get("body") or "").encode()
        yield LmsFile("text.html", version, len(text), content=text)
    elif kind == "online_url":
        link = f'<a href="{escape(attempt["url"])}">link</a>'.encode()
        yield LmsFile("link.html", version, len(link), content=link)
    else:
        yield from map(_file, attempt.get("attachments") or ())


def _file(attachment: Json) -> LmsFile:
    """Translate an attachment. Canvas adds `-1` to a name that the student has used before."""
    name, number = attachment["display_name"], int(attachment["id"])
    repeat = re.search(r"-(\d{1,3})(?=\.\w+$)", name)
    original = name[: repeat.start()] + name[repeat.end() :] if repeat else name
    serial = number, int(repeat[1]) if repeat else 0
    return LmsFile(
        name, str(number), attachment["size"], attachment["url"], serial=serial, original=original
    )


def _grade(row: Json, students: Collection[str], if_missing: float | None) -> LmsGrade:
    """Translate a submission's grade. Its `details` are the ids of our comments.

    `if_missing` is the score that Canvas's own policy gives to work that has not come in time.
    """
    score = row.get("entered_score", row["score"])
    ours = [
        comment
        for comment in row["submission_comments"]
        if has_our_comment(comment["comment"] or "") and str(comment["author_id"]) not in students
    ]
    files = [_file(file) for comment in ours for file in comment.get("attachments") or ()]
    return LmsGrade(
        str(row["user_id"]),
        str(row.get("attempt") or ""),
        score,
        row.get("points_deducted") or 0,
        is_outdated=score is not None and row.get("grade_matches_current_submission") is False,
        is_automatic=score is not None and round(score, 2) == if_missing and not row["grader_id"],
        is_excused=bool(row.get("excused")),
        comment="\n".join(comment["comment"] for comment in ours),
        file=files[0] if files else None,
        at_risk=tuple(file.name for file in files[1:]),
        details=[comment["id"] for comment in ours],
    )
