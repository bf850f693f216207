"""The one table of the reasons for holding a score, and the notes that go with a score.

A `Doubt` stores only a code and its facts, so the words here can change at any time.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from guesskit._util.words import join_names
from guesskit.results.records import Doubt, ExerciseResult

_NEEDS = "`{exercise}` fails, and depends on {names}, which {at} would have set. That line"
_EARNS = "`{exercise}` would earn {score:g} of {most:g} points"
_GIVE = "Say whose it is with `adjust --give-to`"
_SAY_WHO = "Say who it is with `guesskit people`, and `--same-as` or `--different`."
_SET_ZONE = (
    "If the LMS has the course's deadline, the worksheet is in another time zone. Give your "
    "profile in the LMS the course's zone, and then download the worksheet and grade with it again."
)

REASONS = {
    # Grading may have caused an exercise to fail.
    "undecided": "The checks could not decide `{exercise}`.",
    "asked_for_input": _NEEDS + " asks for input, and nobody types in grading.",
    "was_stopped": _NEEDS + " had to be stopped.",
    "met_a_guard": _NEEDS + " does something that grading does not allow.",
    "lacks": _NEEDS + " needs {what}, which is not there.",
    "call_met_a_guard": "`{exercise}` does something that grading does not allow, at {at}.",
    "call_lacks": "`{exercise}` needs {what}, which is not there, at {at}.",
    "was_refused": "`{exercise}` fails, and the code starts a process, or more threads than grading"
    " allows.",
    "over_budget": "`{exercise}` was cut short: the hand-in had used up its {seconds:g} s.",
    "near_the_limit": "`{exercise}` gives right answers, but a call took more than the limit of"
    " {seconds:g} s. It may be in time on another machine.",
    "stalled": "`{exercise}` was stopped for taking too long, though it used little processor time."
    " It may have been waiting, or the machine may have been busy.",
    "killed": "A process was killed while `{exercise}` was graded. The machine may have run out of"
    " memory.",
    "less_memory": "`{exercise}` may have run out of memory. It had {given} MB here, and the course"
    " allows {most}.",
    "unlent_helper": "`{exercise}` fails, and so does {names}, which it uses. It may be one bug.",
    "unlike_objects": "`{exercise}` returns an object with no public attribute to compare. Its"
    " private ones differ from the reference's.",
    "unclear_answer": "`{exercise}` is {what}, which the checks cannot read as an answer.",
    "unsure_place": "`{exercise}` fails, and its place in the notebook had to be guessed.",
    "odd_test_cell": "The test cell `{exercise}` {what}. It has the score that nbgrader gives.",
    "fell_on_upgrade": "`{exercise}` had {was:g} points from an earlier release of guesskit, and"
    " earns {now:g} under this one.",
    # The file may earn more if it is run another way.
    "run_order": _EARNS + " with the cells in the order in which they were run, with {at} last.",
    "defined_twice": _EARNS + " with the other definition of `{name}`, at {at}.",
    "side_effect": _EARNS + " without the lines outside it, such as {at}.",
    "under_a_magic": _EARNS + " if the code under {at} were part of the notebook.",
    "own_module": _EARNS + " with the student's own copy of `{name}`, in place of the course's.",
    "passed_when_saved": "Output saved in {at} shows that `{exercise}` passed. It does not now.",
    "nothing_graded": "The student wrote code, such as {at}, but no exercise was found in it.",
    # The checks may have misread a game.
    "unsure_game": "The code from {at} was taken as `{exercise}`, but the checks could not play it"
    " through. It may ask or answer in a way that they do not know, or follow other rules.",
    "unsure_wording": "The code from {at} was taken as `{exercise}`, and loses points for words"
    " that the checks did not find. It may say the same thing in other words.",
    "other_words": "`{exercise}` loses points for words that the checks did not find. It may say"
    " the same thing in other words.",
    "chosen_answer": "`{exercise}` opens with a question that may change the game, and the checks"
    " had to choose an answer.",
    "two_games": "Two pieces of code may be `{exercise}`. The one at {at} earns only {score:g}.",
    # A person must give the points, or they may not have been earned.
    "unmarked": "`{exercise}` waits to be marked by hand.",
    "no_answer": "`{exercise}` is marked by hand, and no answer to it was found.",
    "kits_scorer": "`{exercise}` takes its answer from guesskit's own `{name}`, at {at}, so a"
    " person decides its score.",
    "beat_the_test": "The test cell `{exercise}` passes, but the student's code {what}.",
    # The file is faulty, or it is not clear which file counts.
    "unread": "{file} could not be graded. {cause}",
    "not_run": "It has not been run yet. Run `guesskit regrade`, unless the course server is about "
    "to run it.",
    "damaged": "{cause}",
    "blank": "Only an untouched starter was handed in. It may be the wrong file.",
    "other_rules": "The file sets {settings}. That may have cost points.",
    "two_stages": "The file may be meant for {stages} instead.",
    "unclear_import": "It imports {files}, and nothing shows which of the student's copies is "
    "meant.",
    "copies_differ": "Copies differ, and nothing shows which is the latest: {copies}.",
    "may_be_better": "The best attempt counts, and attempt {attempts} might beat this one if it "
    "were marked. Choose with `adjust --attempt`, or accept this one.",
    "part_may_be_better": "The best attempt counts, and this one lacks {stages}, which another "
    "attempt has and which may earn points. Choose that part with "
    "`adjust --attempt`, or accept this attempt.",
    "too_many_copies": "There are {count} differing copies; {graded} were graded.",
    "later_attempt": "A later attempt, {file}, could not be graded. {cause}",
    "later_unread": "A file that was handed in later could not be graded.",
    "came_with": "It came with `{stage}`. It may be late, or the wrong file.",
    "stray_copy": "Another copy came with `{stage}`, and does not count.",
    "resent": "The LMS has a later hand-in, at {time}. Either it has the same code, or it is not "
    "in the download.",
    "draft": "The LMS has it as a draft, which was not submitted.",
    # Something has changed since a person decided.
    "given_before": "This student's earlier work was given to another student. This may belong to "
    "that student too.",
    "over_maximum": "A manual score is now above the maximum. Give a new --score.",
    "changed": "The work or its points have changed since it was adjusted by hand.",
    "mark_overtaken": "`{name}` was set to {mark:g} by hand when the checks gave {was:g}. They now "
    "give {now:g}.",
    "newer_attempt": "More work has come since an attempt was chosen by hand.",
    # It is not clear whose work it is.
    "whose": "It may be the work of {people}. " + _SAY_WHO,
    "unknown_sender": "No id or name in {file} is this student's. " + _SAY_WHO,
    "which_member": f"Nothing shows whose it is. It may be the work of {{people}}. {_GIVE}.",
    "late_and_renamed": "It is late, and this student may have an extension or may have used free "
    "days under another name. " + _SAY_WHO,
    "ownerless": f"The file's name does not tell its owner. {_GIVE}.",
    "not_on_roster": "Nobody in {file} matches this student.",
    "stray": "This file is not named as the LMS names them. Whose is it?",
    "other_name": "The id matches, but the work came under the name `{name}`.",
    "team_guess": "It is a teammate's work, if `{team}` is a team. "
    "Say so with `grade --teams`, or `--no-teams`.",
    # It may be late.
    "no_zone": "Its time has no zone, so it may be late. Set `timezone` in course.yaml.",
    "no_time": "It has no time of hand-in, so it may be late.",
    "unclear_time": "Its time, `{text}`, is unclear, so it may be late.",
    "unclear_extension": "The extension `{text}` is unclear. It may be late.",
    "time_of_another": "The roster's time may be that of `{stage}`. By that time it is late.",
    "marked_late": "The LMS marks it as late, but gives no time.",
    "marked_late_extended": "The LMS marks it as late, but gives no time. "
    "The student has until {due}.",
    "late_without_deadline": "The LMS marks it as late, but the course sets no deadline.",
    "unknown_override": "It is late, unless the LMS gives this student another deadline. That "
    "could not be read.",
    "deadline_differs": "The LMS's deadline is {theirs}, but the course's is {ours}. The work is "
    "late by at least one of them.",
    "worksheet_differs": "The worksheet's deadline is {theirs}, but the course's is {ours}. The "
    f"work is late by at least one of them. {_SET_ZONE}",
    "lms_disagrees": f"The LMS and the course disagree on how late it is. {_SET_ZONE}",
    "late_days_outdated": "The late days were set to {days} for other work than now counts. They "
    "may be wrong for this work.",
    "deadline_moved": "This student's deadline has moved since the late days were set to {days}.",
    "lms_deducts_anyway": "It counts as on time here, but the LMS will take off its own late "
    "penalty. Give the student an extension in the LMS.",
    "free_days": "The late penalty depends on an earlier assignment that is still held, or that "
    "the course server has not released. Settle that one first.",
    "part_may_be_late": "An assignment is as late as its latest part, and {stages} may be later. "
    "Settle that first.",
}
# A person settles these by giving the number of late days.
LATENESS = {"no_zone", "no_time", "unclear_time", "unclear_extension", "time_of_another"}
LATENESS |= {"marked_late", "marked_late_extended", "late_without_deadline", "part_may_be_late"}
LATENESS |= {"unknown_override", "deadline_differs", "lms_disagrees", "late_days_outdated"}
LATENESS |= {"worksheet_differs", "deadline_moved"}

_NOTES = {
    "earlier": "The latest attempt counts. Earlier: {files}.",
    "best": "The best attempt counts, after any late penalty.",
    "chosen": "Your instructor chose this attempt.",
    "no_better": "Also handed in, and no better: {files}.",
    "set_aside": REASONS["unread"],
    "graded_by_hand": "Your instructor graded {file} by hand.",
    "extension": "An extension applies.",
    "late_with": "An assignment is as late as its latest part, which is `{stage}`.",
    "same_free_days": "Work with the same deadline uses the same free late days, and no more.",
    "untimed": "The time of hand-in is not known, so no late penalty was applied.",
    "stage_untimed": "`{stage}` has a deadline, but the download has no times, so nobody was "
    "marked late. Give --roster a file with the times, such as Moodle's grading worksheet.",
    "not_exported_untimed": "Lateness costs points, so work for `{stage}` that has no time of "
    "hand-in is not exported. Grade it again with a --roster that has each student's time in a "
    "column `Submitted`, as in 2026-09-24 21:30, or with Moodle's grading worksheet as the roster. "
    "If nobody is late, run `guesskit adjust` with `--stage {stage} --nobody-late`.",
    "settle_lateness": "Work that may be late is held until you give its late days, where 0 means "
    "on time. `adjust --accept` does not settle it.",
    "score_without_penalty": "This score was set by hand, so no late penalty is taken off it.",
    "lms_deducts": "The LMS takes its own late penalty off this score, so none is taken off here.",
    "awaited": "The LMS has work for `{stage}` that was in no download. Download it again.",
    "not_due": "`{stage}` is not due for this student until {due}.",
    "nothing_due": "Nothing is due for this student yet.",
    "unfetched": "No download of `{stage}` has been graded yet.",
    "nobody_has_work": "Nobody has work for `{stage}` yet, on the course server or in a download.",
    "unreleased": "There is no work for `{stage}` on the course server. That counts 0 once you "
    "release its grades.",
    "fetched_early": "`{stage}` was last downloaded before this student's deadline. Download and "
    "grade it again.",
    "may_have_extension": "There is no work for `{stage}`, and the LMS may give an extension that "
    "could not be read. Give the stage a score, or excuse it.",
    "penalty_in_lms": "Only the LMS knows the late penalty for `{stage}`, so take the total from "
    "there.",
    "news": "This file shows a later hand-in, or a later deadline. Download the work again, and "
    "grade it with this file as --roster.",
    "lms_extension": "It is late, but this file gives the student a later deadline. Put that under "
    "`extensions` in course.yaml.",
    "not_released": "Students can still hand in `{name}` on the course server, and these grades "
    "include its hidden checks. Release it with `guesskit close` before you upload them.",
    "still_extended": "They have an extension, and can still hand in `{stage}` on the course "
    "server.",
    "other_roster": "No id in {file} is in this download. Is it another assignment's?",
    "no_place": "The download has no graded file of theirs to attach it to. Their page is {file}.",
    "on_server": "They handed in on the course server, which shows their feedback after the "
    "release. Their page is {file}.",
    "was_pulled": "Their work was pulled, so `guesskit push` sends its feedback. Their page is "
    "{file}.",
    "no_type": "Their type of file cannot hold feedback. Their page is {file}.",
    "team_differs": "Their team shares one file, but not its feedback. Their page is {file}.",
    "gone": "No longer in {file}, but their work is kept: {files}. To take it out, run "
    "`guesskit adjust` with `--withdraw`.",
    "may_have_more": "The work of {people} may be this student's too. "
    "Settle that with `guesskit people`, or with `adjust --give-to` or `--withdraw`.",
    "which_line": "It may be the work of line {lines} of {file}. To say which, give that file "
    "to `guesskit people` as --roster.",
    "no_work_for_changes": "Manual changes for {who} are kept, but have no `{stage}` work.",
}

# These facts are lists, and each is put into words in its own way.
_LISTS: dict[str, Callable[[Any], str]] = {
    "names": partial(join_names, code=True),
    "stages": partial(join_names, code=True),
    "files": partial(join_names, limit=5),
    "attempts": lambda numbers: join_names(list(map(str, numbers)), "or", limit=5),
    "people": lambda people: join_names(people, "or", limit=5),
    "copies": lambda copies: ", ".join(f"{f} scores {s:g} (attempt {n})" for n, f, s in copies),
    "settings": lambda settings: ", and ".join(
        f"`{name} = {value}` where the course has `{ours}`" for name, value, ours in settings
    ),
}


def describe_doubt(doubt: Doubt, exercise: str = "") -> str:
    """Return the sentence that tells a person why a score is held."""
    at = f"{doubt.place} (`{doubt.line}`)" if doubt.line else doubt.place or "an unknown line"
    return _fill_in(REASONS[doubt.code], {"exercise": exercise, "at": at, **doubt.facts})


def open_doubts(result: ExerciseResult) -> list[Doubt]:
    """Return the doubts that still hold an exercise's score."""
    return (result.doubts or [Doubt("undecided")]) if result.needs_review else []


def describe_doubts(*results: ExerciseResult) -> list[str]:
    return list(dict.fromkeys(describe_doubt(d, r.name) for r in results for d in open_doubts(r)))


def format_note(code: str, **facts: Any) -> str:
    return _fill_in(_NOTES[code], facts)


def skipped_notice(exercise: str, test: str) -> str:
    return f"The reference skips `{test}`, so it is left out of the total of `{exercise}`."


def _fill_in(template: str, facts: dict[str, Any]) -> str:
    words = {name: _LISTS[name](v) if name in _LISTS else v for name, v in facts.items()}
    return template.format(**words)
