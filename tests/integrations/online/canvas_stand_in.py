"""A stand-in for Canvas on loopback, written from its API documents and source.

It is not a recording: no real Canvas was at hand. Like Canvas, it keeps files on a second host.
"""

import html
import json
import math
import re
import threading
from dataclasses import dataclass, field
from datetime import UTC
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import urlencode

from werkzeug import Request, Response
from werkzeug.test import create_environ

TOKEN = "1234~madeUpTokenOfTheTeacher"
TEACHER, ASSISTANT = 7, 8
COURSE = "/api/v1/courses/5"
SUBMISSION = rf"{COURSE}/assignments/(\d+)/submissions/(\d+)"


class Host:
    """A server on loopback. `answer` takes a request, and returns a reply or None to hang up."""

    def __init__(self, answer):
        self.requests = []  # each as it came: its line, its headers and its body
        host = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

            def handle_it(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                host.requests.append(f"{self.requestline}\n{self.headers}{body.decode('latin-1')}")
                parts = {"method": self.command, "headers": self.headers.items(), "data": body}
                with Request(create_environ(self.path, host.url, **parts)) as request:
                    reply = answer(request)
                if reply is None:
                    self.close_connection = True
                    return
                reply.content_length = len(reply.get_data())
                self.send_response(reply.status_code)
                for name, value in reply.headers:
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.get_data())

            do_GET = do_POST = do_PUT = do_DELETE = handle_it

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def as_json(value, status=200, **headers):
    return Response(json.dumps(value), status, headers, content_type="application/json")


def error(status, message, **headers):
    return as_json({"errors": [{"message": message}]}, status, **headers)


def iso(time):
    return time and f"{time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


@dataclass
class Submission:
    attempts: list = field(default_factory=list)  # each is a time, and file ids or a text
    group: int | None = None
    score: float | None = None  # as it was entered
    grader: int | None = None
    graded_attempts: int = 0
    excused: bool = False
    late_status: str | None = None
    comments: list = field(default_factory=list)


@dataclass
class CourseState:
    """All that the stand-in holds, so that a test can copy it and put it back."""

    students: dict = field(default_factory=dict)
    groups: dict = field(default_factory=dict)  # each group's name and members
    assignments: dict = field(default_factory=dict)
    overrides: list = field(default_factory=list)
    submissions: dict = field(default_factory=dict)  # by assignment and student
    files: dict = field(default_factory=dict)  # each file's name and content
    pending: dict = field(default_factory=dict)  # the files whose upload is not confirmed
    late_policy: dict | None = None
    closed: set = field(default_factory=set)  # the students whose grading period is closed


class Canvas:
    """The site. A test changes it through the methods below, as its users would."""

    def __init__(self):
        self.state, self.token, self._ids = CourseState(), TOKEN, count(9001)
        self.page_size, self.upload_status, self.writes = 3, 302, 0
        # This takes a request and a function that carries it out, and returns the reply.
        self.interfere = lambda request, carry_out: carry_out()
        self.site = Host(lambda r: self.interfere(r, lambda: self._answer(r)))
        self.store = Host(lambda r: self.interfere(r, lambda: self._answer_at_store(r)))
        self.address = f"{self.site.url}/courses/5"

    def close(self):
        self.site.close()
        self.store.close()

    def enrol(self, number, name, section=1, is_active=True):
        first, _, last = name.partition(" ")
        login = f"{first}.{last}".lower()
        user = {"id": number, "name": name, "sortable_name": f"{last}, {first}", "login_id": login}
        user |= {"sis_user_id": f"S{number}", "email": f"{login}@example.edu"}
        self.state.students[number] = {"user": user, "section": section, "is_active": is_active}

    def add_assignment(self, number, name, due, points=10, **settings):
        self.state.assignments[number] = {
            **{"id": number, "name": name, "due_at": due, "points_possible": points},
            **{"grading_type": "points", "submission_types": ["online_upload"], "published": True},
            **{"group_category_id": None, "grade_group_students_individually": False},
            **{"post_manually": False, "anonymize_students": False, "moderated_grading": False},
            **settings,
        }

    def override(self, assignment, due, **whom):
        """Give another deadline to a `student`, a `section` or a `group`."""
        self.state.overrides.append((assignment, due, whom))

    def submission(self, assignment, student):
        return self.state.submissions.setdefault((assignment, student), Submission())

    def hand_in(self, assignment, student, time, files):
        """Hand in files by name, or a text. In a group assignment, it counts for all the group."""
        work = files
        if not isinstance(files, str):
            work = [self._put_file(student, name, text) for name, text in files.items()]
        group, members = self._group(assignment, student)
        for member in members:
            self.submission(assignment, member).attempts.append((time, work))
            self.submission(assignment, member).group = group

    def grade(self, assignment, student, score, by=ASSISTANT):
        is_alone = self.state.assignments[assignment]["grade_group_students_individually"]
        for member in [student] if is_alone else self._group(assignment, student)[1]:
            one = self.submission(assignment, member)
            if member == student or not one.excused:
                one.score, one.grader, one.excused = score, by, False
                one.graded_attempts = len(one.attempts)

    def excuse(self, assignment, student, by=ASSISTANT):
        one = self.submission(assignment, student)
        one.score, one.grader, one.excused = None, by, True

    def comment(self, assignment, student, text, by=ASSISTANT, files=()):
        comment = {"id": next(self._ids), "author_id": by, "comment": text, "files": list(files)}
        self.submission(assignment, student).comments.append(comment)

    def scores(self, assignment):
        """Return the gradebook's column, by student, without the empty cells."""
        rows = (self._submission_json(assignment, student) for student in self.state.students)
        cells = {row["user_id"]: "EX" if row["excused"] else row["score"] for row in rows}
        return {student: cell for student, cell in cells.items() if cell is not None}

    def comments(self, assignment, student):
        return [one["comment"] for one in self.submission(assignment, student).comments]

    def feedback(self, assignment, student):
        comments = self.submission(assignment, student).comments
        return [self.state.files[n]["data"].decode() for one in comments for n in one["files"]]

    def _put_file(self, owner, name, text):
        earlier = sum(
            (f["owner"], f["filename"]) == (owner, name) for f in self.state.files.values()
        )
        shown = re.sub(r"(?=\.\w+$)", f"-{earlier}", name) if earlier else name
        data = text.encode() if isinstance(text, str) else text
        file = {"owner": owner, "filename": name, "display_name": shown, "data": data}
        self.state.files[number := next(self._ids)] = file
        return number

    def _group(self, assignment, student):
        if self.state.assignments[assignment]["group_category_id"]:
            for number, (_, members) in self.state.groups.items():
                if student in members:
                    return number, members
        return None, [student]

    def _due(self, assignment, student):
        """Return the latest deadline among the student's overrides, or else the assignment's."""
        own = {"student": student, "section": self.state.students[student]["section"]}
        own["group"] = self._group(assignment, student)[0]
        overrides = self.state.overrides
        dues = [
            due for n, due, whom in overrides if n == assignment and whom.items() <= own.items()
        ]
        return max(dues, default=self.state.assignments[assignment]["due_at"])

    def _file_json(self, number):
        file = self.state.files[number]
        url = f"{self.site.url}/files/{number}/download?download_frd=1"
        names = {key: file[key] for key in ("display_name", "filename")}
        return {"id": number, "size": len(file["data"]), "url": url, **names}

    def _submission_json(self, assignment, student, include=()):
        one, due = self.submission(assignment, student), self._due(assignment, student)
        late = (one.attempts[-1][0] - due).total_seconds() if one.attempts and due else 0
        late, deducted = 0 if one.late_status else max(late, 0), None
        policy = self.state.late_policy or {}
        if late and one.score is not None and policy.get("late_submission_deduction_enabled"):
            share = math.ceil(late / 86400) * policy["late_submission_deduction"] / 100
            deducted = min(one.score, share * self.state.assignments[assignment]["points_possible"])
        base = {
            **{
                "id": assignment * 10_000 + student,
                "assignment_id": assignment,
                "user_id": student,
            },
            **{"attempt": None, "submitted_at": None, "submission_type": None, "body": None},
            **{"entered_score": one.score, "points_deducted": deducted, "grader_id": one.grader},
            "score": None if one.score is None else one.score - (deducted or 0),
            **{"excused": one.excused, "cached_due_date": iso(due), "late": bool(late)},
            **{"seconds_late": int(late), "late_policy_status": one.late_status},
        }
        base["grade_matches_current_submission"] = one.graded_attempts == len(one.attempts)
        history = []
        for number, (time, work) in enumerate(one.attempts, start=1):
            sent = {"submission_type": "online_text_entry", "body": work}
            if not isinstance(work, str):
                sent = {
                    "submission_type": "online_upload",
                    "attachments": [*map(self._file_json, work)],
                }
            history.append(base | {"attempt": number, "submitted_at": iso(time)} | sent)
        row = dict(history[-1] if history else base)
        if "submission_history" in include:
            row["submission_history"] = history or [base]
        if "group" in include:
            row["group"] = {"id": one.group, "name": one.group and self.state.groups[one.group][0]}
        if "submission_comments" in include:
            row["submission_comments"] = [self._comment_json(c) for c in one.comments]
        return row

    def _comment_json(self, comment):
        text = html.unescape(re.sub(r"<[A-Za-z/!][^>]*>?", "", comment["comment"]))
        found = {"id": comment["id"], "author_id": comment["author_id"], "comment": text}
        files = [self._file_json(number) for number in comment["files"]]
        return found | ({"attachments": files} if files else {})

    def _page(self, request, rows):
        size = min(request.args.get("per_page", 10, int), self.page_size)
        page = request.args.get("page", 1, int)
        query = [pair for pair in request.args.items(multi=True) if pair[0] != "page"]
        pages = {"current": page} | ({"next": page + 1} if page * size < len(rows) else {})
        urls = {
            rel: f"{request.base_url}?{urlencode([*query, ('page', n)])}"
            for rel, n in pages.items()
        }
        link = ",".join(f'<{url}>; rel="{rel}"' for rel, url in urls.items())
        return as_json(rows[(page - 1) * size : page * size], Link=link)

    def _answer(self, request):
        if request.headers.get("Authorization") != f"Bearer {self.token}":
            challenge = {"WWW-Authenticate": 'Bearer realm="canvas-lms"'}
            return error(401, "Invalid access token.", **challenge)
        self.writes += request.method != "GET"
        routes = {
            f"GET {COURSE}": lambda _: as_json({"id": 5, "name": "Made-up course"}),
            f"GET {COURSE}/(?:search_)?users": self._list_students,
            f"GET {COURSE}/late_policy": self._get_late_policy,
            f"GET {COURSE}/assignments": self._list_assignments,
            rf"GET {COURSE}/assignments/(\d+)/submissions": self._list_submissions,
            f"GET {SUBMISSION}": self._get_submission,
            f"PUT {SUBMISSION}": self._put_submission,
            f"POST {SUBMISSION}/comments/files": self._start_upload,
            rf"(?:PUT|DELETE) {SUBMISSION}/comments/(\d+)": self._change_comment,
            r"GET /api/v1/group_categories/\d+/groups": self._list_groups,
            r"GET /api/v1/groups/(\d+)/users": self._list_members,
            r"GET /api/v1/files/(\d+)(?:/create_success)?": self._confirm_upload,
            r"GET /files/(\d+)/download": self._redirect_to_store,
        }
        for pattern, route in routes.items():
            if match := re.fullmatch(pattern, f"{request.method} {request.path}"):
                return route(request, *map(int, match.groups()))
        return error(404, "The specified resource does not exist.")

    def _list_students(self, request):
        users = [dict(one["user"]) for one in self.state.students.values() if one["is_active"]]
        if "student" not in request.args.getlist("enrollment_type[]"):
            users.append({"id": TEACHER, "name": "The Teacher"})
        return self._page(request, users)

    def _get_late_policy(self, _):
        policy = self.state.late_policy
        return as_json({"late_policy": policy}) if policy else error(404, "There is none.")

    def _list_assignments(self, request):
        sent = {number for (number, _), one in self.state.submissions.items() if one.attempts}
        rows = [
            one | {"due_at": iso(one["due_at"]), "has_submitted_submissions": number in sent}
            for number, one in self.state.assignments.items()
        ]
        return self._page(request, rows)

    def _list_submissions(self, request, assignment):
        include = request.args.getlist("include[]")
        rows = [self._submission_json(assignment, s, include) for s in sorted(self.state.students)]
        return self._page(request, rows)

    def _get_submission(self, request, assignment, student):
        return as_json(
            self._submission_json(assignment, student, request.args.getlist("include[]"))
        )

    def _put_submission(self, request, assignment, student):
        form = request.form
        if any(key.startswith("submission[") for key in form):
            if (
                student in self.state.closed
                or self.state.assignments[assignment]["moderated_grading"]
            ):
                return error(401, "user not authorized to perform that action")
            if form.get("submission[excuse]") == "true":
                self.excuse(assignment, student, TEACHER)
            else:
                self.grade(assignment, student, float(form["submission[posted_grade]"]), TEACHER)
        if text := form.get("comment[text_comment]"):
            files = form.getlist("comment[file_ids][]", int)
            if not self.state.files.keys() >= set(files):
                return error(401, "user not authorized to perform that action")
            self.comment(assignment, student, text, TEACHER, files)
        return as_json(self._submission_json(assignment, student, ["submission_comments"]))

    def _change_comment(self, request, assignment, student, number):
        comments = self.submission(assignment, student).comments
        if not (comment := next((one for one in comments if one["id"] == number), None)):
            return error(404, "The specified resource does not exist.")
        if request.method == "DELETE":
            comments.remove(comment)
        else:
            comment["comment"] = request.form["comment"]
        return as_json(self._comment_json(comment))

    def _list_groups(self, request):
        return self._page(request, [{"id": n, "name": g[0]} for n, g in self.state.groups.items()])

    def _list_members(self, request, group):
        members = self.state.groups[group][1]
        return self._page(request, [self.state.students[n]["user"] for n in members])

    def _start_upload(self, request, *_):
        name, number = request.form["name"], next(self._ids)
        self.state.pending[number] = {"owner": TEACHER, "filename": name, "display_name": name}
        return as_json({"upload_url": f"{self.store.url}/", "upload_params": {"key": str(number)}})

    def _confirm_upload(self, _, number):
        if "data" in self.state.pending.get(number, ()):
            self.state.files[number] = self.state.pending.pop(number)
        return as_json(self._file_json(number))

    def _redirect_to_store(self, _, number):
        return Response(status=302, headers={"Location": f"{self.store.url}/{number}?signed=yes"})

    def _answer_at_store(self, request):
        if request.method == "GET":
            return Response(self.state.files[int(request.path[1:])]["data"])
        number = int(request.form["key"])
        self.state.pending[number]["data"] = request.files["file"].read()
        ending = "/create_success?uuid=A" if self.upload_status != 201 else ""
        location = f"{self.site.url}/api/v1/files/{number}{ending}"
        return Response(status=self.upload_status, headers={"Location": location})
