"""Confirm with the student which files to hand in and as whom, send them, and show the result."""

import getpass
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit._util.prompts import hide_abandoned_prompt
from guesskit._util.words import join_names
from guesskit.course.locate import pack_folder
from guesskit.course.model import unknown_name
from guesskit.course.pack import load_pack
from guesskit.intake.limits import MB
from guesskit.reports.notebook import Output, note_output, receipt_output, warning_output
from guesskit.student.notebook import has_cells, show
from guesskit.student.saved_notebook import in_colab
from guesskit.student.submit.connection import NoReply, Reply, call
from guesskit.student.submit.files import CODE_SUFFIXES, Selection, read, select
from guesskit.student.submit.links import Link, looks_like_link, read_link, recall, remember

NOTHING_SENT = "Nothing was handed in"
WAIT_SECONDS = 120  # how long to wait for the public result

Show = Callable[[Output], None]


class Unconfirmed(GuesskitError):
    """The files were sent, and no receipt for them came back."""

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"{cause} Your work may not have arrived. Hand it in again, or open your link to see "
            "your attempts. Sending the same files twice uses only one attempt."
        )


@dataclass(frozen=True)
class PreparedHandIn:
    """This is a hand-in that is ready to be sent."""

    link: Link
    student: str
    course: str
    known_as: str  # the course's title in the pack, under which the link is remembered
    assignment: Reply  # as the server describes it
    selection: Selection
    files: dict[str, bytes]

    @property
    def digests(self) -> dict[str, str]:
        return {name: digest(data, 64) for name, data in self.files.items()}

    @property
    def is_repeat(self) -> bool:
        """Return whether these are the last hand-in's files, which cost nothing to send again."""
        return bool(self.digests == self.assignment["last_files"])

    @property
    def warnings(self) -> list[Output]:
        costs = [] if self.is_repeat else self.assignment["costs"]
        own = [warning_output("Before you hand in", costs)] if costs else []
        return self.selection.all_warnings + own


def submit_files(paths: Sequence[Path], to: str, assignment: str, wait: bool) -> None:
    """Carry out `guesskit submit`. This raises `GuesskitError` unless there is a receipt."""

    def choose() -> Selection:
        near = paths[0] if paths[0].is_dir() else paths[0].parent
        return select(load_pack(pack_folder(near, Path.cwd())), paths, assignment)

    try:
        if any(map(looks_like_link, [*map(str, paths), assignment])):
            raise GuesskitError("Put `--to` before your link, or leave it out to be asked for it.")
        if not paths:
            raise GuesskitError("Name the file to hand in, as in `guesskit submit lesson.ipynb`.")
        hand_in(choose, _print, read_link(to) if to else None, _has_terminal(), wait)
    except Unconfirmed:
        raise
    except GuesskitError as error:
        raise GuesskitError(f"{error} {NOTHING_SENT}.") from None


def _has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def _print(output: Output) -> None:
    show(f"{output.text}\n", output.html)
    sys.stdout.flush()


def hand_in(
    choose: Callable[[], Selection],
    show: Show,
    link: Link | None = None,
    can_ask: bool = True,
    wait: bool = True,
) -> None:
    """Hand in the files that `choose` returns. Once there is a receipt, no error is raised."""
    try:
        plan = _confirm(choose, show, link) if can_ask else _plan_without_asking(choose(), link)
    except KeyboardInterrupt as stop:
        hide_abandoned_prompt(stop)
        raise GuesskitError("You stopped it.") from None
    selection = plan.selection
    is_new = remember(plan.link, plan.student, plan.known_as, selection.folder)
    reply = _send(plan)
    try:
        lines = [*reply["lines"]]
        if plan.is_repeat:
            lines.append("These files were already handed in, so this is the same receipt.")
        # Colab and a browser forget the link when the session ends.
        if is_new and not (in_colab() or sys.platform == "emscripten"):
            lines.append(
                "Your link is remembered. On a shared computer, run `guesskit submit --forget`."
            )
        show(receipt_output(reply["student"], lines))
        for warning in () if can_ask else selection.all_warnings:
            show(warning)
        if wait:
            _show_result(plan.link, reply["receipt"], show)
    except (Exception, KeyboardInterrupt):  # Whatever went wrong, the work is handed in.
        with suppress(OSError):
            show(note_output("Your work is handed in. Open your link to see all of its result."))


def _confirm(choose: Callable[[], Selection], show: Show, link: Link | None) -> PreparedHandIn:
    """Ask until the student has confirmed the hand-in, and has seen every warning about it.

    They confirm it by giving a link, or by typing yes. Enter alone is not enough, because Run All
    may have started this, and people press Enter by habit. The files are chosen again after each
    answer, since one may have been saved, or a deadline may have passed.
    """
    selection, has_agreed, seen = choose(), link is not None, list[Output]()
    link = link or recall(selection.folder, selection.course)
    while True:
        plan, warnings = None, selection.all_warnings
        if link:
            try:
                plan = _plan(selection, link)
                warnings = plan.warnings
            except GuesskitError as error:
                if has_agreed:
                    raise
                show(warning_output("The remembered link cannot be used for this", [str(error)]))
        unseen = [warning for warning in warnings if warning not in seen]
        if plan and has_agreed and not unseen:
            return plan
        for warning in unseen:
            show(warning)
        seen += unseen
        link, has_agreed = _ask(plan, selection, show), True
        selection = choose()


def _ask(plan: PreparedHandIn | None, selection: Selection, show: Show) -> Link:
    """Return the link that the student chooses. Any answer may be a link, so all are hidden."""
    names = join_names(plan.files if plan else selection.files(), code=True, limit=8)
    if plan:
        team = ", for your whole team" if plan.assignment["team"] else ""
        what = f"{plan.assignment['title']} ({plan.course})"
        show(note_output(f"This hands in {names} for {what}, as {plan.student}{team}."))
        prompt = "Type yes, or paste your own link if that is not you. Enter alone cancels: "
    else:
        show(note_output(f"This hands in {names}."))
        prompt = "Paste your personal link, which stays hidden. Enter alone cancels: "
    try:
        # An editor's console is no terminal, and `getpass` would ask somewhere else.
        answer = getpass.getpass(prompt) if has_cells() or _has_terminal() else input(prompt)
    except (EOFError, NotImplementedError):  # A kernel without input raises the second.
        raise GuesskitError("It must ask you first, but there is no keyboard here.") from None
    word = str(answer or "").strip().lower()
    if word in ("", "n", "no"):
        raise GuesskitError("You cancelled it.")
    return plan.link if plan and word in ("y", "yes") else read_link(answer)


def _plan_without_asking(selection: Selection, link: Link | None) -> PreparedHandIn:
    """Prepare the hand-in when there is no terminal. The link may come from standard input."""
    if not (link := link or recall(selection.folder, selection.course)):
        if not (sys.stdin and (line := sys.stdin.readline().strip())):
            raise GuesskitError("No link is remembered for this work. Give yours with `--to`.")
        link = read_link(line)
    return _plan(selection, link)


def _plan(selection: Selection, link: Link) -> PreparedHandIn:
    """Ask the server about the assignment, and read all of its files. Nothing is handed in yet."""
    course = call(link, "assignments")
    if not {"student", "assignments", "limits"} <= course.keys():
        raise GuesskitError(f"{link.server} does not answer as a course server does.")
    choices = {name: a for a in course["assignments"] for name in (*a["stages"], a["name"])}
    if not choices:
        raise GuesskitError(f"{course['course']} has no open assignment.")
    known_as = selection.course or course["course"]
    selection = selection.for_course(course["course"], choices)
    name = selection.assignment
    if name and name not in choices:
        names = [one["name"] for one in course["assignments"]]
        raise GuesskitError(unknown_name("open assignment", name, names))
    if not name:
        files = _read_files(selection, link, course["limits"])
        code = {path: data for path, data in files.items() if path.endswith(CODE_SUFFIXES)}
        try:
            name = call(link, "which-assignment", code or files)["assignment"]
        except NoReply:
            raise
        except GuesskitError as error:
            how = ' Use `--assignment NAME` or `submit(assignment="NAME")`.'
            raise GuesskitError(f"{error}{how if 'Choose' in str(error) else ''}") from None
    assignment = choices[name]
    selection = selection.with_parts(assignment["parts"])
    files = _read_files(selection, link, course["limits"])
    plan = PreparedHandIn(
        link, course["student"], course["course"], known_as, assignment, selection, files
    )
    if assignment["refusal"] and not plan.is_repeat:
        what = f"{assignment['title']} cannot be handed in as {plan.student}."
        raise GuesskitError(f"{what} {assignment['refusal']}")
    return plan


def _read_files(selection: Selection, link: Link, limits: Reply) -> dict[str, bytes]:
    """Return the files' bytes. Refuse files over the server's limits, or that contain the link."""
    chosen = selection.files()
    if len(chosen) > limits["files"]:
        most = f"A hand-in may have at most {limits['files']} files"
        raise GuesskitError(f"{most}, and this has {len(chosen):,}. Name only your work.")
    if (size := sum(file.size for file in chosen.values())) > limits["bytes"]:
        largest = max(chosen, key=lambda name: chosen[name].size)
        raise GuesskitError(
            f"A hand-in may have at most {limits['bytes'] / MB:g} MB, and this has "
            f"{size / MB:,.1f} MB. The largest file is {largest}. Clearing a notebook's outputs "
            "makes it smaller."
        )
    files = {name: read(file) for name, file in chosen.items()}
    if leaks := [name for name, data in files.items() if link.token.encode() in data]:
        raise GuesskitError(
            f"Your link is written in {join_names(leaks)}, and whoever reads it there could act as "
            "you. Delete it, save, and hand in again."
        )
    return files


def _send(plan: PreparedHandIn) -> Reply:
    """Send the files, and return a receipt that is for exactly those."""
    try:
        reply = call(plan.link, "hand-ins", plan.files, assignment=plan.assignment["name"])
    except NoReply as error:
        raise Unconfirmed(str(error)) from None
    except KeyboardInterrupt:
        raise Unconfirmed("You stopped it before the receipt came.") from None
    if "receipt" not in reply or reply.get("files") != plan.digests:
        raise Unconfirmed("The server's reply is not a receipt for the files that were sent.")
    return reply


def _show_result(link: Link, number: int, show: Show) -> None:
    """Show the public result as soon as there is one, and then the lines that are marked."""
    replies = _poll(link, number)
    reply = next(reply for reply in replies if reply["state"] != "checking")
    for stage in reply["stages"]:
        show(Output(stage["text"], stage["html"]))
    if reply["notes"]:
        show(warning_output("About your files", reply["notes"]))
    if reply["state"] != "done":
        reply = next(reply for reply in replies if reply["state"] == "done")
    for marked in (marked for stage in reply["stages"] for marked in stage["marked"]):
        show(Output(marked["text"], marked["html"]))
    if reply["stages"]:
        show(note_output("These are the public checks. Your grade may come from more cases."))


def _poll(link: Link, number: int) -> Iterator[Reply]:
    """Poll for an attempt's state at growing intervals, until `WAIT_SECONDS` have passed."""
    started = time.monotonic()
    while (waited := time.monotonic() - started) < WAIT_SECONDS:
        time.sleep(min(0.2 + waited / 5, 5))
        yield call(link, f"hand-ins/{number}?marked=apart")
