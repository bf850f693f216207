"""Tell which stages a file is for. Every command and `check()` decide that here.

`read_clues` runs nothing. If a file's names and wording do not settle it, `stages_to_try` says
which stages to grade it as, and `choose_stages` decides from the results.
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
from guesskit.program.cells import Cell
from guesskit.program.names import normalize_name
from guesskit.program.program import Program, read_program, without_hiding_magic
from guesskit.program.readings import may_hold_two_games
from guesskit.results.records import ExerciseResult

Facts = Mapping[str, StageFacts]  # what each stage's checks do, such as which game they play
Results = Mapping[str, Sequence[ExerciseResult]]  # what one file has earned, by stage

_DEFINED = ("function", "class")
# A notebook is a stage's lesson if it keeps this share of the lesson's wording.
_LESSON_SHARE = 0.4
_LOOSE_LESSON_SHARE = 0.6  # This counts changed wording too, if the file has no exercise's name.
_NEARLY, _EQUALLY = 0.7, 0.95  # Another lesson fits nearly as well, or as well, as the best.
# An exercise's name weighs 1 as evidence, and so does a word that only one stage has.
_GAME_WEIGHT = 2  # The game's own name weighs this much more.
_CLEAR_LEAD = 2  # This much more evidence sets one stage apart from another.
_LONG_SHOT = 1 / 3  # A stage with less than this share of the best evidence is tried last.
_PLAYS_ALIKE = 0.25  # A program that earns this share of a game is one, whatever its words are.
# A game speaks of guesses and has a loop, or a function that may call itself.
_ASKS_FOR_GUESSES = re.compile(r"(?s)\A(?=.*guess(?!kit))(?=.*\b(?:while|for|def)\b)")
# These tell a game about numbers, which cannot be played, from a word game such as hangman.
_ABOUT_NUMBERS, _ABOUT_WORDS = re.compile(r"num|digit|\bint\("), re.compile("letter|word")


@dataclass(frozen=True)
class FoundStage:
    """A stage that a file holds work for."""

    stage: Stage
    written: frozenset[str]  # its exercises that hold real work; none in an untouched starter
    other_stages: tuple[str, ...] = ()  # The file may be meant for one of these instead.


@dataclass(frozen=True)
class StageClues:
    """What a file shows of its stages before it is run."""

    course: Course
    program: Program
    named: list[FoundStage]  # what its names and wording show, with its main stage first
    programs: list[Stage] = field(default_factory=list)  # stages that take a whole program like it
    may_be_a_game: bool = False  # It asks for input, and its names may be a coincidence.
    is_starter: bool = False  # Its exercises are blank, but it may have a game outside them.
    expected: Collection[str] = ()  # These stages win a tie.

    @property
    def needs_facts(self) -> bool:
        """Return whether choosing the stage needs `StageFacts`, which are slow to work out."""
        return bool(self.programs) or self.may_be_a_game


def read_clues(
    course: Course, work: Work, expected: Collection[str] = (), live: Collection[str] = ()
) -> StageClues:
    """Return what a file's name, definitions and wording show of its stages.

    The `expected` stages win a tie. `live` holds the names that its running kernel has bound.
    """
    own_files = {path: data for path, data in work.files.items() if path not in work.parts}
    program = read_program(map(without_hiding_magic, work.cells), own_files)
    present = _defined_exercises(course, program)
    for stage in course.graded_stages:
        present[stage.name].update(name for name in stage.exercise_names if name in live)
    called = stages_named_like(course.graded_stages, work.name)
    named = _match_names(course, program, present, called)
    lessons = _match_lessons(course, work, expected)
    if not (lessons or named):
        lessons = _match_lessons(course, work, expected, loosely=True)
    if lessons:
        others = [found for found in named if found.stage not in lessons and len(found.written) > 1]
        lesson = _whole_file(lessons, _has_answers(course, lessons[0], work))
        return StageClues(course, program, [lesson, *others])

    is_written = bool(program.statements or program.broken)
    programs = [stage for stage in course.graded_stages if stage.of_kind("program")]
    if titled := _preferred(course, [s for s in called if s in programs], work.name, expected):
        tied = titled if len(titled) > 1 else []
        return StageClues(course, program, [_whole_file(titled, is_written)], tied)

    if named and _is_clear(program, named[0].stage, present, work.name):
        is_starter = not named[0].written and program.may_ask
        return StageClues(course, program, named, is_starter=is_starter)
    is_open = is_written and all(len(present[found.stage.name]) < 2 for found in named)
    may_ask = program.may_ask or bool(program.broken and "input(" in _source_of(program))
    return StageClues(course, program, named, programs if is_open else [], may_ask, False, expected)


def stages_to_try(clues: StageClues, facts: Facts, results: Results) -> list[Stage]:
    """Return the stages to grade the file as next, or [] once `choose_stages` can decide."""
    for stages in _rounds(clues, facts):
        if waiting := [stage for stage in stages if stage.name not in results]:
            return [] if _is_settled_without(waiting, clues, facts, results) else waiting
        if clues.is_starter or _fitting_stages(stages, facts, results):
            break
    return []


def choose_stages(clues: StageClues, facts: Facts, results: Results) -> list[FoundStage]:
    """Return the file's stages, with its main one first. One with `other_stages` will be held."""
    if clues.is_starter:
        first, *others = clues.named
        earned = frozenset(result.name for result in results[first.stage.name] if result.score)
        return [replace(first, written=earned), *others]
    if shares := _fitting_stages(clues.programs, facts, results):
        passed = [stage for stage in clues.programs if shares.get(stage.name) == 1]
        ranked = sorted(clues.programs, key=lambda stage: -shares.get(stage.name, 0))
        return [_whole_file(passed or ranked[:3], is_written=True)]
    return _choose_game(clues, facts, results) if clues.may_be_a_game else clues.named


def choose_stages_by_grading(
    clues: StageClues, facts: Facts, grade: Callable[[Stage], Sequence[ExerciseResult]]
) -> list[FoundStage]:
    """Return one file's stages, after grading it as each stage that `stages_to_try` asks for."""
    results: dict[str, Sequence[ExerciseResult]] = {}
    while stages := stages_to_try(clues, facts, results):
        results |= {stage.name: grade(stage) for stage in stages}
    return choose_stages(clues, facts, results)


def stages_in(course: Course, cells: Sequence[Cell], name: str = "") -> list[FoundStage]:
    """Return the stages that a file's names and wording show, without running it."""
    return read_clues(course, Work(list(cells), name=name)).named


def answered_exercises(course: Course, cells: Sequence[Cell]) -> set[str]:
    """Return the exercises, of any stage, for which these cells hold more than a starter."""
    return {name for found in stages_in(course, cells) for name in found.written}


def stage_with_file(course: Course, name: str, near: Stage | None = None) -> Stage | None:
    """Return the stage whose file has exactly this name, preferably in `near`'s assignment."""
    stages = [stage for stage in course.graded_stages if stage.hand_in_name == name]
    parts = course.handed_in_with(near.name) if near else []
    return min(stages, key=lambda stage: stage.name not in parts, default=None)


def is_lesson_name(course: Course, name: str) -> bool:
    """Return whether a file or folder is named after a stage, and therefore not after a student."""
    stem = re.sub(r"( ?\(\d+\)|-Copy\d+)$", "", PurePosixPath(name).stem)
    return any(stem in (s.name, PurePosixPath(s.hand_in).stem) for s in course.settings.stages)


def guess_stage(course: Course, own_name: str, lms_name: str) -> Stage | None:
    """Return the only stage that the student's or the LMS's name for a file suggests, or None."""
    stages = stages_named_like(course.graded_stages, own_name)
    stages = stages or [stage for stage in course.graded_stages if stage.name in lms_name.lower()]
    return stages[0] if len(stages) == 1 else None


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
    """Narrow tied stages down by the file's folder, and then to the `expected` ones."""
    folders = set(PurePosixPath(path).parts[:-1])

    def fit(stage: Stage) -> tuple[bool, bool]:
        assignment = course.assignment_of(stage)
        names = {assignment.name, assignment.title, PurePosixPath(stage.hand_in).parent.name}
        return bool(names & folders), stage.name in expected

    best = max(map(fit, stages), default=None)
    return [stage for stage in stages if fit(stage) == best]


def _whole_file(stages: list[Stage], is_written: bool) -> FoundStage:
    """Take the whole file as work for the first of these stages, and note the others."""
    first, *others = stages
    written = frozenset(first.exercise_names if is_written else ())
    return FoundStage(first, written, tuple(other.name for other in others))


def _match_lessons(
    course: Course, work: Work, expected: Collection[str], loosely: bool = False
) -> list[Stage]:
    """Return the stages whose lesson best matches the file. `loosely` counts reworded cells too."""
    fits = {}
    for stage in course.graded_stages:
        if layout := layout_of(course, stage):
            share, size = lesson_share(layout, work.cells, loosely)
            if share >= (_LOOSE_LESSON_SHARE if loosely else _LESSON_SHARE):
                fits[stage.name] = share * size

    def within(stages: list[Stage], share: float) -> list[Stage]:
        return [stage for stage in stages if fits[stage.name] >= share * fits[stages[0].name]]

    near = within([course.stage(name) for name in sorted(fits, key=lambda n: -fits[n])], _NEARLY)
    stages = stages_named_like(near, work.name) or within(near, _EQUALLY)
    return within(_preferred(course, stages, work.name, expected), _EQUALLY)


def _has_answers(course: Course, stage: Stage, work: Work) -> bool:
    """Return whether the work adds any cell or required module to the stage's lesson."""
    given = {cell_digest(cell.text) for cell in layout_of(course, stage)}
    texts = (without_pictures(cell.source) for cell in work.cells if cell.source.strip())
    return any(cell_digest(text) not in given for text in texts) or any(
        name in work.files for name in stage.modules
    )


def _defined_exercises(course: Course, program: Program) -> dict[str, set[str]]:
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


def _match_names(
    course: Course, program: Program, present: dict[str, set[str]], called: list[Stage]
) -> list[FoundStage]:
    """Return the stages whose exercises the program defines, with the likeliest first.

    `present` has those exercises by stage, and `called` has the stages that the file is named for.
    """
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
    if PurePosixPath(path).name == stage.hand_in_name:
        return True
    has_all = all(exercise.name in names for exercise in stage.of_kind(*_DEFINED))
    return len(names) > 1 and (has_all or any(map(program.graph.function_asks, names)))


def _rounds(clues: StageClues, facts: Facts) -> list[list[Stage]]:
    """Return the stages to try, in rounds. A round is graded only if no earlier one fits."""
    if clues.is_starter:
        return [[clues.named[0].stage]]
    if not clues.may_be_a_game:
        return [clues.programs]
    games, words = _games(clues, facts), _word_evidence(clues, facts)
    second = [stage for stage in games[1:] if words[stage.name] > _CLEAR_LEAD]
    if second and not may_hold_two_games(clues.program):
        second = []
    return [clues.programs, games[:1] + second, *([stage] for stage in games[1:])]


def _fitting_stages(stages: list[Stage], facts: Facts, results: Results) -> dict[str, float]:
    """Return the stages whose main exercise the file does well on, with the share it earns."""
    return {
        stage.name: result.share
        for stage in stages
        for result in results.get(stage.name, ())
        if result.name == facts[stage.name].main_exercise(stage) and result.share >= MIN_GAME_SHARE
    }


def _games(clues: StageClues, facts: Facts) -> list[Stage]:
    """Return the stages that have a game, with the likeliest first."""
    return [clues.course.stage(name) for name in _evidence(clues, facts) if facts[name].game]


def _game_results(facts: Facts, results: Results) -> dict[str, ExerciseResult]:
    """Return the result of each stage's game, for the stages that have been tried."""
    return {name: r for name, own in results.items() for r in own if r.name == facts[name].game}


def _can_be_won(game: ExerciseResult) -> bool:
    """Return whether a game passes its first rule, which by convention is that it can be won."""
    return bool(game.rules) and game.rules[0].status == "passed"


def _is_settled_without(
    waiting: list[Stage], clues: StageClues, facts: Facts, results: Results
) -> bool:
    """Return whether these stages are long shots for a game that can be won as another stage's.

    A function with a game's name would get a final score, so then every stage is tried.
    """
    if not clues.may_be_a_game or not any(map(_can_be_won, _game_results(facts, results).values())):
        return False
    evidence = _evidence(clues, facts)
    most = max(evidence.values())
    has_a_name = any(facts[found.stage.name].game in found.written for found in clues.named)
    are_long_shots = all(evidence[stage.name] < most * _LONG_SHOT for stage in waiting)
    return are_long_shots and most >= _CLEAR_LEAD and not has_a_name


def _evidence(clues: StageClues, facts: Facts) -> dict[str, float]:
    """Score each stage by the names and words in the program, with the likeliest stage first."""
    evidence = _word_evidence(clues, facts)
    for found in clues.named:
        name = found.stage.name
        evidence[name] += len(found.written)
        if facts[name].game in found.written:
            evidence[name] += _GAME_WEIGHT
    return dict(sorted(evidence.items(), key=lambda pair: -pair[1]))


def _word_evidence(clues: StageClues, facts: Facts) -> dict[str, float]:
    """Count each stage's own words in the program's strings. A word of two stages counts half."""
    vocabularies = {stage.name: _vocabulary(stage, facts) for stage in clues.course.graded_stages}
    stages_with = Counter(word for words in vocabularies.values() for word in words)
    used = _words(*re.findall(r"""["'].*["']""", _source_of(clues.program)))
    return {
        name: sum(1 / stages_with[word] for word in words & used if stages_with[word] <= 2)
        for name, words in vocabularies.items()
    }


def _vocabulary(stage: Stage, facts: Facts) -> set[str]:
    return _words(stage.title, repr([*stage.rules.values()]), *facts[stage.name].game_rules)


def _source_of(program: Program) -> str:
    return "\n".join(cell.source for cell in (*program.cells, *program.modules.values()))


def _closest_games(clues: StageClues, facts: Facts, results: Results) -> list[Stage]:
    """Return the stages whose game a program may be a poor attempt at, with the closest first.

    How it plays counts for more than its text. The list is empty for any other kind of program.
    """
    played, text = _game_results(facts, results), _source_of(clues.program).lower()
    games = [stage for stage in clues.course.graded_stages if stage.name in played]

    def plays_alike(stage: Stage) -> bool:
        return _can_be_won(played[stage.name]) or played[stage.name].share >= _PLAYS_ALIKE

    if alike := sorted(filter(plays_alike, games), key=lambda stage: -played[stage.name].share):
        return alike
    terms = _terms(text) - _words("guess")
    shared = {s.name: len(terms & _terms(f"{s.title} {[*s.rules.values()]}")) for s in games}
    is_about_numbers = len(_ABOUT_NUMBERS.findall(text)) >= len(_ABOUT_WORDS.findall(text))
    guessing = [
        stage
        for stage in games
        if _ASKS_FOR_GUESSES.search(text)
        and _words("guess") <= _vocabulary(stage, facts)
        and (is_about_numbers or shared[stage.name] > _CLEAR_LEAD)
    ]

    def closeness(stage: Stage) -> tuple[bool, bool, int]:
        return stage.name in clues.expected, played[stage.name].score > 0, shared[stage.name]

    best = max(map(closeness, guessing), default=None)
    return [stage for stage in guessing if closeness(stage) == best]


def _terms(text: str) -> set[str]:
    """Return a text's words, and its numbers except those that any program may have."""
    return _words(text) | set(re.findall(r"\b\d+\b", text)) - {"0", "1", "2", "3"}


def _choose_game(clues: StageClues, facts: Facts, results: Results) -> list[FoundStage]:
    """Choose the stages of a program that asks for input, from its results in each likely game.

    If the program fits no game, the names of its functions decide, or else the closest game.
    """
    games, named = _games(clues, facts), clues.named
    written = {found.stage.name: found.written for found in named}
    likeliest = next(iter(_evidence(clues, facts)))
    if fits := _fitting_stages(games, facts, results):
        stage, *rivals = map(clues.course.stage, fits)
    elif games and written.get(likeliest):
        stage, words = clues.course.stage(likeliest), _word_evidence(clues, facts)
        rivals = [found.stage for found in named[:1] if found.written and found.stage is not stage]
        rivals += [s for s in games if words[s.name] >= words[likeliest] + _CLEAR_LEAD]
    elif closest := _closest_games(clues, facts, results):
        stage, *rivals = closest
        rivals += [found.stage for found in named[:1] if found.written and found.stage is not stage]
    else:
        return named
    own, game = written.get(stage.name, frozenset()), facts[stage.name].game
    if game and (fits or not own):
        own |= {game}
    others = _other_work(clues, stage)
    rivals += [found.stage for found in others if len(found.written) == 1]
    names = tuple(dict.fromkeys(rival.name for rival in rivals))
    return [FoundStage(stage, own, names), *(f for f in others if len(f.written) > 1)]


def _other_work(clues: StageClues, stage: Stage) -> list[FoundStage]:
    """Return the other stages for which the file has work that this stage's game does not use."""
    program, graph = clues.program, clues.program.graph
    asking = [name for name in program.functions if graph.function_asks(name)]
    at_the_top = [
        graph.reads(s)
        for s in graph.statements
        if s.kind != "import" and (s.kind == "action" or "input" in s.reads)
    ]
    helpers = graph.with_dependencies(set(asking).union(*at_the_top))
    helpers |= _given_functions(clues.course, stage)
    apart = {normalize_name(name) for name in program.written - helpers}
    others = (found for found in clues.named if found.stage is not stage)
    return [found for found in others if apart & set(map(normalize_name, found.written))]


def _words(*texts: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]{4,}", " ".join(texts).lower())}


def _given_functions(course: Course, stage: Stage) -> set[str]:
    path = course.stage_file(stage, "given.py")
    return set(source.functions(source.parse(path))) if path.exists() else set()
