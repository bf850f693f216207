"""Decide which stages a file holds. Every command and `check()` decide it here.

`read_clues` runs nothing. Where a file's names cannot settle it, `untried` says as which stages to
grade it, and `decide` goes by the results.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from guesskit.course import source
from guesskit.course.lessons.cells import cell_digest, without_pictures
from guesskit.course.lessons.summary import layout_of
from guesskit.course.model import MIN_GAME_SHARE, NAMED, Course, Stage, StageFacts
from guesskit.intake.readers import Work
from guesskit.program.alignment import lesson_share
from guesskit.program.cells import NO_FILES, Cell, Files
from guesskit.program.names import normalize_name
from guesskit.program.program import Program, read_program, without_hiding_magic
from guesskit.program.readings import may_hold_two_games
from guesskit.results.records import ExerciseResult

Facts = Mapping[str, StageFacts]  # by stage
Results = Mapping[str, Sequence[ExerciseResult]]  # what one file has earned, by stage

_DEFINED = ("function", "class")
_OF_THE_LESSON = 0.4  # A notebook that keeps this share of a lesson's wording is that lesson.
_LOOSELY = 0.6  # So is one that keeps this share with changes, if it has no exercise's name.
_NEARLY, _EQUALLY = 0.7, 0.95  # Another lesson fits nearly as well, or as well, as the best.
# An exercise's name weighs 1 as evidence, and so does a word that only one stage has.
_GAME_WEIGHT = 2  # The game's own name weighs this much more.
_CLEAR_LEAD = 2
_LONG_SHOT = 1 / 3  # of the likeliest stage's evidence


@dataclass(frozen=True)
class FoundStage:
    stage: Stage
    written: frozenset[str]  # its exercises that hold real work; none in an untouched starter
    rivals: tuple[str, ...] = ()  # other stages that the file may be meant for


@dataclass(frozen=True)
class StageClues:
    """What a file shows of its stages before it is run."""

    course: Course
    program: Program
    named: list[FoundStage]  # by its names and its wording, with its main stage first
    programs: list[Stage] = field(default_factory=list)  # whose whole program it may be
    may_be_a_game: bool = False  # it asks for input, and its names may be a coincidence
    is_starter: bool = False  # its exercises are blank, but it may have a game outside them

    @property
    def needs_facts(self) -> bool:
        """Return whether the file's stage is undecided, so `untried` and `decide` need facts."""
        return bool(self.programs) or self.may_be_a_game


def read_clues(
    course: Course, work: Work, expected: Collection[str] = (), live: Collection[str] = ()
) -> StageClues:
    """Read a file without running it.

    `expected` are stages that win a tie. `live` are names that its running kernel has bound.
    """
    own_files = {path: data for path, data in work.files.items() if path not in work.parts}
    program = read_program(map(without_hiding_magic, work.cells), own_files)
    present = _present(course, program)
    for stage in course.graded_stages:
        present[stage.name].update(name for name in stage.exercise_names if name in live)
    called = stages_named_like(course.graded_stages, work.name)
    named = _by_names(course, program, present, called)
    lessons = _by_lesson(course, work, expected)
    if lessons := lessons or ([] if named else _by_lesson(course, work, expected, loosely=True)):
        others = [found for found in named if found.stage not in lessons and len(found.written) > 1]
        lesson = _whole(lessons, _has_answers(course, lessons[0], work))
        return StageClues(course, program, [lesson, *others])

    is_written = bool(program.statements or program.broken)
    programs = [stage for stage in course.graded_stages if stage.of_kind("program")]
    if titled := _preferred(course, [s for s in called if s in programs], work.name, expected):
        return StageClues(
            course, program, [_whole(titled, is_written)], titled if titled[1:] else []
        )

    if named and _is_clear(program, named[0].stage, present, work.name):
        return StageClues(
            course, program, named, is_starter=not named[0].written and program.may_ask
        )
    is_open = is_written and all(len(present[found.stage.name]) < 2 for found in named)
    return StageClues(course, program, named, programs if is_open else [], program.may_ask)


def stages_to_try(clues: StageClues, facts: Facts, results: Results) -> list[Stage]:
    """Return the stages to try grading the file against next, or [] once `decide` can run."""
    for stages in _rounds(clues, facts):
        if waiting := [stage for stage in stages if stage.name not in results]:
            return waiting
        if clues.is_starter or _fitting(stages, facts, results):
            break
    return []


def choose_stages(clues: StageClues, facts: Facts, results: Results) -> list[FoundStage]:
    """Return the file's stages, with its main one first. Any `rivals` hold its score."""
    if clues.is_starter:
        first, *others = clues.named
        earned = frozenset(result.name for result in results[first.stage.name] if result.score)
        return [replace(first, written=earned), *others]
    if shares := _fitting(clues.programs, facts, results):
        passed = [stage for stage in clues.programs if shares.get(stage.name) == 1]
        ranked = sorted(clues.programs, key=lambda stage: -shares.get(stage.name, 0))
        return [_whole(passed or ranked[:3], is_written=True)]
    return _by_playing(clues, facts, results) if clues.may_be_a_game else clues.named


def choose_stages_by_grading(
    clues: StageClues, facts: Facts, grade: Callable[[Stage], Sequence[ExerciseResult]]
) -> list[FoundStage]:
    """Grade one file as each stage that is needed, and decide. A class is graded in batches."""
    results: dict[str, Sequence[ExerciseResult]] = {}
    while stages := stages_to_try(clues, facts, results):
        results |= {stage.name: grade(stage) for stage in stages}
    return choose_stages(clues, facts, results)


def stages_in(
    course: Course, cells: Sequence[Cell], files: Files = NO_FILES, name: str = ""
) -> list[FoundStage]:
    """Return the stages that a file's names and wording show, without running it."""
    return read_clues(course, Work(list(cells), files=files, name=name)).named


def stages_named_like(stages: Sequence[Stage], path: str) -> list[Stage]:
    """Return the stages that a file is named after.

    `Cash (1).py` and `ann_cash.py` are named after cash.py, but `test_cash.py` is not.
    """

    def words(name: str) -> str:
        return f" {' '.join(re.findall('[a-z]+|[0-9]+', PurePosixPath(name).stem.lower()))} "

    own = words(path)
    if " test " in own or " tests " in own:
        return []
    found = [(words(s.hand_in), s) for s in stages if words(s.hand_in).strip()]
    longest = max((len(name) for name, _ in found if name in own), default=0)
    return [stage for name, stage in found if name in own and len(name) == longest]


def _preferred(
    course: Course, stages: list[Stage], path: str, expected: Collection[str]
) -> list[Stage]:
    """Break a tie by the folder that the file is in, and then by what was expected."""
    folders = set(PurePosixPath(path).parts[:-1])

    def fit(stage: Stage) -> tuple[bool, bool]:
        assignment = course.assignment_of(stage)
        names = {assignment.name, assignment.title, PurePosixPath(stage.hand_in).parent.name}
        return bool(names & folders), stage.name in expected

    best = max(map(fit, stages), default=None)
    return [stage for stage in stages if fit(stage) == best]


def _whole(stages: list[Stage], is_written: bool) -> FoundStage:
    first, *rivals = stages
    written = frozenset(first.exercise_names if is_written else ())
    return FoundStage(first, written, tuple(rival.name for rival in rivals))


def _by_lesson(
    course: Course, work: Work, expected: Collection[str], loosely: bool = False
) -> list[Stage]:
    """Return the stage whose lesson best matches the file, followed by any close rivals."""
    fits = {}
    for stage in course.graded_stages:
        if layout := layout_of(course, stage):
            share, size = lesson_share(layout, work.cells, loosely)
            if share >= (_LOOSELY if loosely else _OF_THE_LESSON):
                fits[stage.name] = share * size

    def within(stages: list[Stage], share: float) -> list[Stage]:
        return [stage for stage in stages if fits[stage.name] >= share * fits[stages[0].name]]

    near = within([course.stage(name) for name in sorted(fits, key=lambda n: -fits[n])], _NEARLY)
    stages = stages_named_like(near, work.name) or within(near, _EQUALLY)
    return within(_preferred(course, stages, work.name, expected), _EQUALLY)


def _has_answers(course: Course, stage: Stage, work: Work) -> bool:
    given = {cell_digest(cell.text) for cell in layout_of(course, stage)}
    texts = (without_pictures(cell.source) for cell in work.cells if cell.source.strip())
    return any(cell_digest(text) not in given for text in texts) or any(
        name in work.files for name in stage.modules
    )


def _present(course: Course, program: Program) -> dict[str, set[str]]:
    """Return the names of the exercises that the program defines, by stage.

    A variable alone is weak evidence, since any program may have one called `total`.
    """
    defined = {normalize_name(name) for name in program.functions | program.classes}
    present = {
        stage.name: {e.name for e in stage.of_kind(*_DEFINED) if normalize_name(e.name) in defined}
        for stage in course.graded_stages
    }
    is_known = any(present.values())
    for stage in course.graded_stages:
        variables = {
            exercise.name for exercise in stage.of_kind(*NAMED) if exercise.kind not in _DEFINED
        }
        bound = variables & program.graph.bound if variables else set()
        if present[stage.name] or len(bound) > 1 or (bound == variables and not is_known):
            present[stage.name] |= bound
    return present


def _by_names(
    course: Course, program: Program, present: dict[str, set[str]], called: list[Stage]
) -> list[FoundStage]:
    written = {normalize_name(name) for name in program.written}
    others = {
        e.name for s in course.graded_stages for e in s.of_kind(*NAMED) if e.kind != "function"
    }
    written |= {normalize_name(name) for name in others & program.answered} if others else set()
    stages = [stage for stage in course.graded_stages if present[stage.name]]
    if len(stages) > 1:
        # A solver with its own copy of the functions that it was given is still only a solver.
        given = set[str]().union(*(_given_functions(course, stage) for stage in stages))
        stages = [stage for stage in stages if present[stage.name] - given] or stages
    stages.sort(key=lambda stage: (stage not in called, -len(present[stage.name])))
    return [
        FoundStage(
            stage, frozenset(n for n in stage.exercise_names if normalize_name(n) in written)
        )
        for stage in stages
    ]


def _is_clear(program: Program, stage: Stage, present: dict[str, set[str]], path: str) -> bool:
    """Return whether the program matches the stage too well for a coincidence.

    Either the file has the stage's file name, or the program defines several of the stage's
    exercises. In the second case, none may be missing, or one must ask for input.
    """
    names = present[stage.name]
    if PurePosixPath(path).name == PurePosixPath(stage.hand_in).name:
        return True
    has_all = all(exercise.name in names for exercise in stage.of_kind(*_DEFINED))
    return len(names) > 1 and (has_all or any(map(program.graph.function_asks, names)))


def _rounds(clues: StageClues, facts: Facts) -> list[list[Stage]]:
    """Return the candidates in groups. A group is graded only if no earlier one fits."""
    if clues.is_starter:
        return [[clues.named[0].stage]]
    if not clues.may_be_a_game:
        return [clues.programs]
    games, words = _likely_games(clues, facts), _word_evidence(clues, facts)
    second = [stage for stage in games[1:] if words[stage.name] > _CLEAR_LEAD]
    if second and not may_hold_two_games(clues.program):
        second = []
    return [clues.programs, games[:1] + second, *([stage] for stage in games[1:])]


def _fitting(stages: list[Stage], facts: Facts, results: Results) -> dict[str, float]:
    """Return the share earned on each stage's main exercise, where that is at least `MIN_GAME_SHARE`."""
    return {
        stage.name: result.share
        for stage in stages
        for result in results.get(stage.name, ())
        if result.name == facts[stage.name].main_exercise(stage) and result.share >= MIN_GAME_SHARE
    }


def _likely_games(clues: StageClues, facts: Facts) -> list[Stage]:
    """Return the stages whose game is worth playing, with the likeliest first."""
    evidence = _evidence(clues, facts)
    most = max(evidence.values())
    # Where no game has its name, one that fits no stage is held, so the long shots can be spared.
    has_a_name = any(facts[found.stage.name].game in found.written for found in clues.named)
    least = 0 if has_a_name or most < _CLEAR_LEAD else most * _LONG_SHOT
    names = [name for name in evidence if facts[name].game and evidence[name] >= least]
    return [clues.course.stage(name) for name in names]


def _evidence(clues: StageClues, facts: Facts) -> dict[str, float]:
    """Score each stage by the names and words in the program, with the likeliest stage first."""
    evidence = _word_evidence(clues, facts)
    for found in clues.named:
        name = found.stage.name
        evidence[name] += len(found.written) + _GAME_WEIGHT * (facts[name].game in found.written)
    return dict(sorted(evidence.items(), key=lambda pair: -pair[1]))


def _word_evidence(clues: StageClues, facts: Facts) -> dict[str, float]:
    """Count each stage's own words in the program's strings. A word of two stages counts half."""
    vocabularies = {
        stage.name: _words(
            stage.title, repr([*stage.rules.values()]), *facts[stage.name].game_rules
        )
        for stage in clues.course.graded_stages
    }
    stages_with = Counter(word for words in vocabularies.values() for word in words)
    sources = (cell.source for cell in (*clues.program.cells, *clues.program.modules.values()))
    used = _words(*(text for code in sources for text in re.findall(r"""["'].*["']""", code)))
    return {
        name: sum(1 / stages_with[word] for word in words & used if stages_with[word] <= 2)
        for name, words in vocabularies.items()
    }


def _by_playing(clues: StageClues, facts: Facts, results: Results) -> list[FoundStage]:
    """Choose the stages of a program that asks for input, from its results in each likely game.

    If the program fits no game, the names and words in its code decide.
    """
    games, named = _likely_games(clues, facts), clues.named
    written = {found.stage.name: found.written for found in named}
    likeliest, evidence = next(iter(_evidence(clues, facts).items()))
    is_likely = written.get(likeliest) or (facts[likeliest].game and evidence >= _CLEAR_LEAD)
    if fits := _fitting(games, facts, results):
        stage, *rivals = map(clues.course.stage, fits)
    elif games and is_likely:
        stage, words = clues.course.stage(likeliest), _word_evidence(clues, facts)
        rivals = [found.stage for found in named[:1] if found.written and found.stage is not stage]
        rivals += [s for s in games if words[s.name] >= words[likeliest] + _CLEAR_LEAD]
    else:
        return named
    own, game = written.get(stage.name, frozenset()), facts[stage.name].game
    if game and (fits or not own):
        own |= {game}
    others = _apart_from_the_game(clues, stage)
    rivals += [found.stage for found in others if len(found.written) == 1]
    names = tuple(dict.fromkeys(rival.name for rival in rivals))
    return [FoundStage(stage, own, names), *(f for f in others if len(f.written) > 1)]


def _apart_from_the_game(clues: StageClues, stage: Stage) -> list[FoundStage]:
    """Return the other stages that have work which is no mere helper of this stage's game."""
    program, graph = clues.program, clues.program.graph
    asking = [name for name in program.functions if graph.function_asks(name)]
    at_the_top = [
        graph.reads(s)
        for s in graph.statements
        if s.kind != "import" and (s.kind == "action" or "input" in s.reads)
    ]
    helpers = graph.reached(set(asking).union(*at_the_top)) | _given_functions(clues.course, stage)
    apart = {normalize_name(name) for name in program.written - helpers}
    others = (found for found in clues.named if found.stage is not stage)
    return [found for found in others if apart & set(map(normalize_name, found.written))]


def _words(*texts: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]{4,}", " ".join(texts).lower())}


def _given_functions(course: Course, stage: Stage) -> set[str]:
    path = course.stage_file(stage, "given.py")
    return set(source.functions(source.parse(path))) if path.exists() else set()
