"""Grade a hand-in. This is the main path, and its steps are in the order in which they happen.

1. `Grader.grade` reads the hand-in as a program.
2. `score_exercises` makes a first run of each exercise whose helpers have passed. A run is one try
   of all an exercise's rules: `run_rules` makes it, and score.py turns its failures into points.
3. `_choose_result` settles each exercise. If a helper fails, the exercise is run with the
   reference's helper too, and the better run counts, so that one bug costs points only once. If the
   helper is already known to fail, that run comes first, and often spares the other.
4. `try_other_readings` holds a score if another way of running the file would earn more.
5. `review_source` holds a score that was earned with guesskit's own code.

There is one recursion: to learn whether a helper fails, step 3 first settles that helper.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from guesskit._util.words import join_names
from guesskit.checking.api.link import Link
from guesskit.checking.backends.cell_by_cell import in_notebook_order, with_visible_cause
from guesskit.checking.backends.kernel import KernelCode, Saved
from guesskit.checking.code_under_test import CodeUnderTest
from guesskit.checking.copied_scorers import scorer_doubts
from guesskit.checking.doubts import (
    doubt_at,
    doubts_as_notes,
    nothing_graded_doubts,
    saved_pass_doubts,
)
from guesskit.checking.harness import Harness
from guesskit.checking.reference.answers import Behaviour
from guesskit.checking.score import (
    ExerciseRun,
    add_note,
    hold,
    hold_for_marking,
    repeated_failures,
    score_rules,
    symptom_digest,
)
from guesskit.course.mistakes import Mistake
from guesskit.course.model import BY_HAND, MIN_GAME_SHARE, NAMED, Course, Exercise, Stage
from guesskit.feedback.diagnosis import diagnose, style_remarks
from guesskit.feedback.reruns import add_traces, with_clean_public_case
from guesskit.program import readings
from guesskit.program.cells import NO_FILES, Cell, Files
from guesskit.program.readings import Reading
from guesskit.results.hidden_cases import has_hidden_case
from guesskit.results.records import Doubt, Evidence, ExerciseResult
from guesskit.sandbox.kills import count_kills

# After one of these doubts, a run with lent helpers may have earned less than the code deserves.
_UNSURE_OF_LENDING = ("over_budget", "stalled", "unlent_helper")


@contextmanager
def open_grader(
    course: Course,
    *,
    stages: Sequence[Stage] | None = None,
    public_only: bool = False,
    fork: bool | None = None,
    private: Sequence[Path] = (),
    lazy: bool = False,
) -> Iterator["Grader"]:
    """Collect the checks of `stages`, or of all stages, and yield a grader for many hand-ins.

    With `public_only`, no hidden check runs and no helper is lent. Student code cannot read the
    `private` paths. With `fork=False` each sandbox is a new Python, and with `lazy` no process
    starts until it is needed.
    """
    with (
        closing(Grader(course, public_only, fork, private, lazy)) as grader,
        grader.checks.open(course.graded_stages if stages is None else stages),
    ):
        yield grader


class Grader(Harness):
    """Grades code against a course's checks. A pack has no hidden checks and lends no helpers."""

    def grade(
        self,
        stage: Stage,
        cells: Sequence[Cell],
        only: Sequence[str] | None = None,
        files: Files = NO_FILES,
    ) -> list[ExerciseResult]:
        """Grade a hand-in on all of the stage's exercises, or on those named in `only`."""
        self.end_other_assignments(stage)
        exercises, kills = _select_exercises(stage, only), count_kills()
        code = self.prepare_hand_in(stage, cells, files, forks=len(exercises) > 1)
        grading = _StageGrading(self, stage, code, records_steps=True)
        results = grading.score_exercises(exercises)
        results = list(map(grading.try_other_readings, exercises, results))
        results = list(map(grading.review_source, exercises, results))
        if self.public_only:
            return list(map(doubts_as_notes, results))
        if any(
            e.kind == "cell" and has_hidden_case(r) for e, r in zip(exercises, results, strict=True)
        ):
            # Until the assignment is closed, only a test cell's visible part can explain a failure.
            visible = self.public().grade(stage, cells, [e.name for e in exercises], files)
            results = list(map(with_visible_cause, results, visible))
        doubts = [] if only else nothing_graded_doubts(code.reading.program, code.own, results)
        doubts += [Doubt("killed")] if count_kills() > kills else []
        # An exercise without points is never held.
        return [
            hold(r, doubts) if r.max_score else replace(r, needs_review=False, doubts=[])
            for r in results
        ]

    def grade_namespace(
        self,
        stage: Stage,
        namespace: dict[str, Any],
        only: Sequence[str] | None = None,
        saved: Callable[[], Saved | None] = lambda: None,
    ) -> list[ExerciseResult]:
        """Grade the variables of a running notebook. `saved` reads the notebook's file."""
        exercises = _select_exercises(stage, only)
        code = KernelCode(self.course, stage, namespace, self.reference_answers(stage), saved)
        grading = _StageGrading(self, stage, code, records_steps=True)
        results = map(grading.review_source, exercises, grading.score_exercises(exercises))
        return list(map(doubts_as_notes, results))

    def grade_source(self, stage: Stage, exercise: Exercise, text: str) -> ExerciseResult:
        """Grade one exercise of a solution that belongs to the course."""
        self.end_other_assignments(stage)
        grading = _StageGrading(self, stage, self.prepare_solution(stage, text))
        return grading.score_exercises([exercise])[0]

    def behaviour_of(self, stage: Stage, mistake: Mistake) -> Behaviour:
        """Return a digest of how a known mistake fails each rule."""
        code = self.prepare_solution(stage, mistake.parts)
        exercise = self.course.exercise(mistake.exercise)[1]
        return _StageGrading(self, stage, code).run_rules(exercise, code.reading).behaviour

    def choose_readings(
        self, stage: Stage, cells: Sequence[Cell], files: Files, only: Sequence[str] | None = None
    ) -> dict[str, Reading]:
        """Return, for each exercise, the way of running the hand-in that its grade comes from."""
        grading = _StageGrading(self, stage, self.prepare_hand_in(stage, cells, files, forks=True))
        wanted = [e for e in stage.of_kind("function", "variable") if not only or e.name in only]
        return {e.name: grading.own_run(e).reading for e in wanted}


class _StageGrading:
    """The grading of one hand-in for one stage. It keeps its runs, so that none is made twice."""

    def __init__(
        self, harness: Harness, stage: Stage, code: CodeUnderTest, records_steps: bool = False
    ) -> None:
        self._harness, self._checks, self._stage, self._code = harness, harness.checks, stage, code
        self._records_steps, self._lends = records_steps, not harness.public_only
        self._game = harness.facts(stage).game
        self._first_runs: dict[str, ExerciseRun] = {}  # from the top, with the student's helpers
        self._own_runs: dict[str, ExerciseRun] = {}  # the best with the student's helpers
        self._lent_runs: dict[tuple[object, ...], ExerciseRun] = {}
        self._results: dict[str, ExerciseResult] = {}

    def score_exercises(self, exercises: Sequence[Exercise]) -> list[ExerciseResult]:
        """Grade the code exercises, then the test cells. Hold those that a person marks."""
        self._score_in_order([e for e in exercises if e.kind not in (*BY_HAND, "cell")])
        if any(e.kind == "cell" for e in exercises):  # Each test cell builds on those above it.
            self._score_in_order(in_notebook_order(self._stage, self._code.align_with_lesson()))
        if by_hand := [e for e in exercises if e.kind in BY_HAND]:
            alignment = self._code.align_with_lesson()
            self._results |= {e.name: hold_for_marking(e, alignment) for e in by_hand}
        return [self._label(exercise, self._results[exercise.name]) for exercise in exercises]

    def _score_in_order(self, exercises: Sequence[Exercise]) -> None:
        # Runs that need no lent helper go first. They share one process that has run the hand-in,
        # and any other kind of run ends that process.
        for exercise in exercises:
            helpers = self._helpers(exercise, self._code.reading.involved(exercise.name))
            helper_runs = [self._first_runs.get(helper.name) for helper in helpers]
            if not self._lends or all(run and run.result.is_done for run in helper_runs):
                self._first_runs[exercise.name] = self.run_rules(exercise, self._code.reading)
        for exercise in exercises:
            self._result(exercise)

    def _result(self, exercise: Exercise) -> ExerciseResult:
        """Return an exercise's result, and work it out if it is not yet known."""
        if exercise.name not in self._results:
            self._results[exercise.name] = self._choose_result(exercise)
        return self._results[exercise.name]

    def _choose_result(self, exercise: Exercise) -> ExerciseResult:
        """Return the better result: with the student's own helpers, or with the reference's."""
        if result := self._try_lent_helpers_first(exercise):
            return result
        own = self.own_run(exercise)
        counted, result = self._compare_with_lent_helpers(exercise, own)
        if own.reading.game:
            other_games = [doubt for doubt in own.result.doubts if doubt.code == "two_games"]
            return _note_chosen_game(hold(result, other_games), counted)
        return result

    def _try_lent_helpers_first(self, exercise: Exercise) -> ExerciseResult | None:
        """Grade with the reference's helpers. Return None if the student's own might score higher.

        This saves a whole run of a function whose helper is already known to fail.
        """
        if not self._lends or exercise.name in self._first_runs or exercise.kind != "function":
            return None
        reading = self._code.reading
        failing = self._failing_helpers(exercise, reading.involved(exercise.name))
        failing = [helper for helper in failing if helper in self._stage.exercises]
        if not failing:
            return None
        lent = self._lent_run(exercise, reading, failing)
        # The last condition tries the student's own helpers on just the rules that were lost.
        if not lent.is_perfect and (
            lent.result.needs_review
            or not (lent.result.rules and lent.can_be_called)
            or self._failing_helpers(exercise, lent.depends_on) != failing
            or readings.without_leftover_calls(reading, exercise.name)
            or self.run_rules(exercise, reading, to_beat=lent.result).result is not lent.result
        ):
            return None
        return self._report_lent_run(exercise, lent, failing)

    def own_run(self, exercise: Exercise) -> ExerciseRun:
        """Return the exercise's best run with the student's own helpers."""
        if exercise.name in self._own_runs:
            return self._own_runs[exercise.name]
        best = self._first_runs.get(exercise.name) or self.run_rules(exercise, self._code.reading)
        if not best.result.is_done and exercise.kind in NAMED:
            if exercise.name == self._game and not best.can_be_called:
                best = self._best_game(exercise) or best
            else:
                others = [readings.without_leftover_calls(best.reading, exercise.name)]
                others += self._code.readings_at_check(exercise)
                runs = [self.run_rules(exercise, reading) for reading in others if reading]
                best = max([best, *runs], key=lambda run: run.share)
        self._own_runs[exercise.name] = best
        return best

    def _best_game(self, exercise: Exercise) -> ExerciseRun | None:
        """Play each part of the program that may be the game, and return the best run.

        Return None if those parts are only experiments with `input()`.
        """
        runs: list[ExerciseRun] = []
        for reading in self._code.possible_games():
            passed = [run for run in runs if run.result.status == "passed"]
            if all(readings.are_unrelated(reading, run.reading) for run in passed):
                runs.append(self.run_rules(exercise, reading))
        runs = [r for r in runs if r.result.score or not readings.is_input_experiment(r.reading)]
        if not runs:
            return None
        best = max(runs, key=lambda run: run.result.score)
        for other in runs:
            is_worse_game = MIN_GAME_SHARE <= other.share < best.share
            if is_worse_game and readings.are_unrelated(other.reading, best.reading):
                doubt = doubt_at("two_games", other.reading.place, score=other.result.score)
                return replace(best, result=hold(best.result, [doubt]))
        return best

    def _compare_with_lent_helpers(
        self, exercise: Exercise, own: ExerciseRun
    ) -> tuple[ExerciseRun, ExerciseResult]:
        """Run the exercise again if a helper fails. Return the run that counts, and its result."""
        failing = self._failing_helpers(exercise, own.depends_on)
        if not failing or (own.is_perfect and not any(h in self._stage.exercises for h in failing)):
            return own, self._explain(exercise, own)
        names = join_names((helper.name for helper in failing), code=True)
        if not self._lends:
            does, that = ("do", "those") if len(failing) > 1 else ("does", "that")
            fix = f"Fix {that} first, then check again."
            return own, add_note(own.result, f"It uses {names}, which {does} not pass yet. {fix}")
        candidates = [own.reading, *self._code.readings_at_check(exercise)]
        if exercise.kind == "variable":
            candidates.insert(1, self._code.reading)
        runs = [self._lent_run(exercise, reading, failing) for reading in candidates]
        lent = max(runs, key=lambda run: run.share)
        if lent.share >= own.share and (lent.is_perfect or not lent.is_inexact):
            return lent, self._report_lent_run(exercise, lent, failing)
        if own.result.is_done:
            return own, own.result
        better = max(own, lent, key=lambda run: run.share)
        result = add_note(better.result, f"It uses {names}, which may be the cause.")
        return better, hold(result, [d for d in lent.result.doubts if d.code in _UNSURE_OF_LENDING])

    def _helpers(self, exercise: Exercise, names: Collection[str]) -> list[Exercise]:
        """Return the helpers among `names` that the course lists under the exercise's `uses`.

        A helper's own helpers count too.
        """
        return [one for one in self._harness.course.helpers_of(exercise) if one.name in names]

    def _failing_helpers(self, exercise: Exercise, names: Collection[str]) -> list[Exercise]:
        """Return the helpers among `names` that fail, grading them first if necessary.

        A helper from another stage is not graded here, so it counts as failing if it can be lent.
        """
        helpers, own = self._helpers(exercise, names), self._stage.exercises
        return [h for h in helpers if (not self._result(h).is_done if h in own else self._lends)]

    def _lent_run(self, exercise: Exercise, reading: Reading, lent: list[Exercise]) -> ExerciseRun:
        key = exercise.name, reading, *(helper.name for helper in lent)
        if key not in self._lent_runs:
            self._lent_runs[key] = self.run_rules(exercise, reading, lent)
        return self._lent_runs[key]

    def _report_lent_run(
        self, exercise: Exercise, run: ExerciseRun, lent: list[Exercise]
    ) -> ExerciseResult:
        """Return the result of a run with `lent` helpers, with a note that names them."""
        names = join_names((helper.name for helper in lent), code=True)
        if run.result.status == "passed":
            note = f"It passes with {names} put right, so it keeps its points."
            return replace(run.result, notes=[*run.result.notes, note])
        result = self._explain(exercise, run)
        note = f"This was graded with {names} put right, so no bug there costs points here."
        return replace(result, notes=[*result.notes, note])

    def _explain(self, exercise: Exercise, run: ExerciseRun) -> ExerciseResult:
        """Name the mistake behind a run's failures, unless the code may not be the game at all."""
        if run.reading.game and run.share < MIN_GAME_SHARE:
            return run.result
        return diagnose(self._harness, self._stage, exercise, run)

    def run_rules(
        self,
        exercise: Exercise,
        reading: Reading,
        lent: Sequence[Exercise] = (),
        to_beat: ExerciseResult | None = None,
    ) -> ExerciseRun:
        """Run an exercise's rules on one reading of the hand-in, with the `lent` helpers.

        If the code fails every rule that `to_beat` failed, stop early with that as the result.
        """
        helpers = self._harness.lend(self._stage, exercise, lent) if lent else None
        with self._harness.link(self._stage, self._code, exercise, reading, helpers) as link:
            if to_beat and reading is not self._code.reading:
                link.keeps_full_limit = False
            found = link.describe()
            if found.state != "written":
                run = self._unwritten_run(link, reading, found.state)
            elif to_beat and to_beat.rules and not self._may_beat(to_beat, link):
                run = ExerciseRun(to_beat, reading)
            else:
                run = self._run_every_rule(link, reading, is_trial=bool(to_beat))
                run.can_be_called = run.result.is_done or not found.needs_arguments
        if helpers and helpers.is_inexact and not run.is_perfect:
            doubt = Doubt("unlent_helper", {"names": [helper.name for helper in lent]})
            run.result, run.is_inexact = hold(run.result, [doubt]), True
        return run

    def _unwritten_run(self, link: Link, reading: Reading, state: str) -> ExerciseRun:
        exercise, connection = link.exercise, link.connection
        result = self._code.explain_unwritten(exercise, state, connection)
        result = hold(result, self._code.doubts(exercise, connection))
        run = ExerciseRun(result, reading, can_be_called=False)
        if exercise.kind == "variable" and result.status == "error":
            run.depends_on = frozenset(connection.depends_on())  # A helper may be the cause.
        return run

    def _may_beat(self, result: ExerciseResult, link: Link) -> bool:
        """Return whether the linked code might earn points on a rule that `result` did not pass."""
        rules = self._harness.rules(link.exercise)
        failure_of = cache(lambda index: self._checks.run(rules[index], link))
        for index in (n for n, rule in enumerate(result.rules) if rule.status != "passed"):
            if not (failure := failure_of(index)) or failure.earned or failure.doubt:
                return True
            causes = [n for n, rule in enumerate(rules) if rule.name in rules[index].after]
            outcomes = [(rules[n], failure_of(n)) for n in (0, *causes, index)] if causes else []
            if rules[index].name in repeated_failures(outcomes):
                return True
        return False

    def _run_every_rule(self, link: Link, reading: Reading, is_trial: bool) -> ExerciseRun:
        """Run and score the rules. Hold the score if grading itself may have changed it.

        With `is_trial`, only the score matters, so nothing is run just to explain a failure.
        """
        code, exercise, connection = self._code, link.exercise, link.connection
        seconds = self._harness.course.limits_for(exercise).call_seconds
        outcomes, was_slow, refusals = [], False, code.events["refused"]
        before_hidden = 0  # This many rules began before any hidden test had run.
        for rule in self._harness.rules(exercise):
            overruns = code.events["overran"]
            before_hidden += not link.has_run_hidden
            failure = self._checks.run(rule, link)
            outcomes.append((rule, failure))
            if not failure or failure.status == "failed":
                was_slow |= code.events["overran"] > overruns
            elif failure.status == "timeout" and not (failure.doubt or is_trial):
                # Otherwise an endless loop would use up the budget, and its score would be held.
                code.extend_budget(seconds * code.timeout_factor)
        result = replace(score_rules(exercise, outcomes), notes=list(link.notes))
        result = replace(result, hidden_notes=list(filter(link.notes.get, link.notes)))
        if was_slow and result.score:
            result = hold(result, [Doubt("near_the_limit", {"seconds": seconds})])
        if result.is_done:
            return ExerciseRun(result, reading)

        result = replace(result, notes=[*result.notes, *code.notes(exercise, connection)])
        repeated = repeated_failures(outcomes)
        lost = [failure for rule, failure in outcomes if failure and rule.name not in repeated]
        if result.status != "timeout" and not is_trial:  # These only help to name the mistake.
            outcomes += [(r, self._checks.run(r, link)) for r in self._checks.further(exercise)]
        run = ExerciseRun(result, reading, failures=lost)
        run.behaviour = {rule.name: symptom_digest(fail) for rule, fail in outcomes if fail}
        if run.by_wording and not reading.game:
            result = hold(result, [Doubt("other_words")])
        result = hold(result, [Doubt(guess) for guess in link.doubts_if_failed])
        if code.events["refused"] > refusals and not result.needs_review:
            result = hold(result, [Doubt("was_refused")])
        if self._records_steps and not is_trial:
            with code.outside_budget():
                result = with_clean_public_case(self._harness, result, link, before_hidden)
                result = add_traces(result, link)
        run.result = hold(result, code.doubts(exercise, connection))
        run.depends_on = frozenset([*connection.depends_on(), *link.asked_for])
        return run

    def _label(self, exercise: Exercise, result: ExerciseResult) -> ExerciseResult:
        """Mark extra credit, and list the tests that the reference skips. Those never count."""
        tests = self._checks.tests.get(exercise.name, [])
        skipped = [test.name for test in tests if test.key in self._checks.skipped]
        if skipped and not self._harness.rules(exercise):
            result = replace(result, max_score=0)
        return replace(result, extra=exercise.extra, skipped=skipped)

    def try_other_readings(self, exercise: Exercise, result: ExerciseResult) -> ExerciseResult:
        """Hold a score if saved output, or another way of running the file, shows a better one."""
        if result.is_done or exercise.kind not in NAMED or not exercise.points:
            return result
        graded = (self._own_runs.get(exercise.name) or self._code).reading
        if any(exercise.name in cell.passes for cell in graded.program.cells):
            result = hold(result, saved_pass_doubts(graded.program, self.own_run(exercise).result))
        others = readings.other_readings(graded, exercise.name)
        for reading in chain(self._code.readings_with_own_modules(graded), others):
            other = self.run_rules(exercise, reading, to_beat=result).result
            involved = reading.involved(exercise.name)
            failing = self._failing_helpers(exercise, involved) if self._lends else []
            if failing and other.score <= result.score:
                other = self.run_rules(exercise, reading, failing, to_beat=result).result
            if other.score > result.score:
                facts: dict[str, object] = {"score": other.score, "most": other.max_score}
                if reading.kind in ("defined_twice", "own_module"):
                    facts["name"] = reading.name
                return hold(result, [doubt_at(reading.kind, reading.place, **facts)])
            if cut_short := [doubt for doubt in other.doubts if doubt.code == "over_budget"]:
                return hold(result, cut_short)
        return result

    def review_source(self, exercise: Exercise, result: ExerciseResult) -> ExerciseResult:
        """Hold a score if the code takes its answer from guesskit, and add remarks on style."""
        if exercise.kind in (*BY_HAND, "cell"):
            return result
        program = self._code.reading.program
        result = hold(result, scorer_doubts(self._harness.course, exercise, program))
        remarks = style_remarks(program, exercise.name) if result.rules else []
        return replace(result, style=remarks) if remarks else result


def _select_exercises(stage: Stage, only: Sequence[str] | None) -> list[Exercise]:
    if only is None:
        return [exercise for exercise in stage.exercises if not exercise.dropped]
    return [exercise for exercise in stage.exercises if exercise.name in only]


def _note_chosen_game(result: ExerciseResult, run: ExerciseRun) -> ExerciseResult:
    """Say which code was played as the game, and hold the score if it may have been misjudged."""
    reading = run.reading
    what = f"`{reading.name}`, at" if reading.name else "the program that first asks for input at"
    result = add_note(result, f"The game was taken to be {what} {reading.place[0]}.")
    if result.share < MIN_GAME_SHARE:
        result = hold(result, [doubt_at("unsure_game", reading.place)])
    elif run.by_wording:
        result = hold(result, [doubt_at("unsure_wording", reading.place)])

    def rename_call(evidence: Evidence | None) -> Evidence | None:
        return evidence and replace(evidence, call=reading.name, replay="")

    rules = [replace(rule, evidence=rename_call(rule.evidence)) for rule in result.rules]
    return replace(result, evidence=rename_call(result.evidence), rules=rules)
