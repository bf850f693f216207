"""Tell which stages a file holds: by its functions, by its words, and by playing it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from guesskit.course import source
from guesskit.course.model import NAMED, Course, Stage
from guesskit.course.played import FITS, checks_text, game_of
from guesskit.intake import unnamed
from guesskit.intake.unnamed import Play
from guesskit.program.cells import NO_FILES, Cell, Files
from guesskit.program.names import spelling
from guesskit.program.program import Program, read_program, unhidden
from guesskit.program.whole_games import may_hold_two_games

_DEFINED = ("function", "class")
# An exercise's name weighs 1 as evidence, and so does a word that only one stage has.
_GAME_WEIGHT = 2  # more, for the game's own name
_CLEAR_LEAD = 2
_LONG_SHOT = 1 / 3  # of the likeliest stage's evidence


@dataclass(frozen=True)
class FoundStage:
    stage: Stage
    written: frozenset[str]  # its exercises that hold real work; none in an untouched starter
    rivals: tuple[str, ...] = ()  # other stages that the file may be meant for


def stages_in(
    course: Course,
    cells: Sequence[Cell],
    files: Files = NO_FILES,
    play: Play | None = None,
    name: str = "",
) -> list[FoundStage]:
    """The file's own stage first. Without `play`, none of its code is run. `name` is its path."""
    program = read_program(map(unhidden, cells), files)
    present = _present(course, program)
    named = _by_names(course, program, present)
    if stages := unnamed.by_lesson(course, cells, name):
        others = [found for found in named if found.stage not in stages and len(found.written) > 1]
        return [_whole(stages, unnamed.has_answers(course, stages[0], cells)), *others]
    if not named and (stages := unnamed.by_lesson(course, cells, name, loosely=True)):
        return [_whole(stages, unnamed.has_answers(course, stages[0], cells))]
    is_written = bool(program.statements or program.broken)
    if stage := unnamed.by_file_name(course, name):
        return [_whole([stage], is_written)]
    is_unsure = play and is_written and not (named and len(present[named[0].stage.name]) > 1)
    if play and is_unsure and (stages := unnamed.by_running(course, play)):
        return [_whole(stages, is_written)]
    games = {s.name: game for s in course.graded_stages if play and (game := game_of(course, s))}
    follows_a_lesson = any(game in present[s] and len(present[s]) > 1 for s, game in games.items())
    if not (play and games) or (follows_a_lesson and named[0].written) or not program.may_ask:
        return named
    if follows_a_lesson:  # a starter, or one whose only work is a game outside any function
        first, *others = named
        is_played = first.stage.name in games and play([first.stage])[0]
        return (
            [replace(first, written=frozenset([games[first.stage.name]])), *others]
            if is_played
            else named
        )
    return _by_playing(course, program, named, games, play)


def _whole(stages: list[Stage], is_written: bool) -> FoundStage:
    first, *rivals = stages
    written = frozenset(first.exercise_names if is_written else ())
    return FoundStage(first, written, tuple(rival.name for rival in rivals))


def _present(course: Course, program: Program) -> dict[str, set[str]]:
    """By stage, the exercises that it defines. Any program may have a variable called `total`."""
    defined = {spelling(name) for name in program.functions | program.classes}
    present = {
        stage.name: {e.name for e in stage.of_kind(*_DEFINED) if spelling(e.name) in defined}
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


def _by_names(course: Course, program: Program, present: dict[str, set[str]]) -> list[FoundStage]:
    written = {spelling(name) for name in program.written}
    others = {
        e.name for s in course.graded_stages for e in s.of_kind(*NAMED) if e.kind != "function"
    }
    written |= {spelling(name) for name in others & program.answered} if others else set()
    stages = [stage for stage in course.graded_stages if present[stage.name]]
    if len(stages) > 1:
        # A solver with its own copy of the functions that it was given is still only a solver.
        given = set[str]().union(*(_given_functions(course, stage) for stage in stages))
        stages = [stage for stage in stages if present[stage.name] - given] or stages
    stages.sort(key=lambda stage: -len(present[stage.name]))
    return [
        FoundStage(stage, frozenset(n for n in stage.exercise_names if spelling(n) in written))
        for stage in stages
    ]


def _by_playing(
    course: Course, program: Program, named: list[FoundStage], games: dict[str, str], play: Play
) -> list[FoundStage]:
    """For a program that asks for input, and whose names may be a coincidence."""
    written = {stage.name: frozenset[str]() for stage in course.graded_stages}
    written |= {found.stage.name: found.written for found in named}
    words = _word_evidence(course, program)
    evidence = {
        name: words[name] + len(names) + _GAME_WEIGHT * (games.get(name) in names)
        for name, names in written.items()
    }
    ranked = sorted(evidence, key=evidence.__getitem__, reverse=True)
    likeliest = ranked[0]
    # Where no game has its name, one that fits no stage is held, so the long shots can be spared.
    has_a_name = any(game in written[name] for name, game in games.items())
    least = (
        0 if has_a_name or evidence[likeliest] < _CLEAR_LEAD else evidence[likeliest] * _LONG_SHOT
    )
    playable = [course.stage(name) for name in ranked if name in games and evidence[name] >= least]
    if fits := _fitting(program, playable, words, play):
        stage, *rivals = fits
    elif not written[likeliest] and (likeliest not in games or evidence[likeliest] < _CLEAR_LEAD):
        return named
    else:
        stage = course.stage(likeliest)
        rivals = [found.stage for found in named[:1] if found.written and found.stage is not stage]
        rivals += [s for s in playable if words[s.name] >= words[likeliest] + _CLEAR_LEAD]
    own = written[stage.name] | ({games[stage.name]} if fits or not written[stage.name] else set())
    others = _apart_from_the_game(course, program, stage, named)
    rivals += [found.stage for found in others if len(found.written) == 1]
    names = tuple(dict.fromkeys(rival.name for rival in rivals))
    return [FoundStage(stage, own, names), *(f for f in others if len(f.written) > 1)]


def _fitting(
    program: Program, stages: list[Stage], words: dict[str, float], play: Play
) -> list[Stage]:
    """The first whose game it is, and any that another part of the program is."""
    for place, stage in enumerate(stages):
        if play([stage])[0] >= FITS:
            others = [other for other in stages[place + 1 :] if words[other.name] > _CLEAR_LEAD]
            shares = play(others) if others and may_hold_two_games(program) else []
            return [stage, *(s for s, share in zip(others, shares, strict=False) if share >= FITS)]
    return []


def _apart_from_the_game(
    course: Course, program: Program, stage: Stage, named: list[FoundStage]
) -> list[FoundStage]:
    """The other stages that have work which is no mere helper of this stage's game."""
    graph = program.graph
    asking = [name for name in program.functions if graph.function_asks(name)]
    at_the_top = [
        graph.reads(s)
        for s in graph.statements
        if s.kind != "import" and (s.kind == "action" or "input" in s.reads)
    ]
    helpers = graph.reached(set(asking).union(*at_the_top)) | _given_functions(course, stage)
    apart = {spelling(name) for name in program.written - helpers}
    return [f for f in named if f.stage is not stage and apart & set(map(spelling, f.written))]


def _word_evidence(course: Course, program: Program) -> dict[str, float]:
    """How many of each stage's own words the program has. A word of two stages counts half."""
    vocabularies = {
        stage.name: _words(stage.title, repr([*stage.rules.values()]), *_docstrings(course, stage))
        for stage in course.graded_stages
    }
    stages_with = Counter(word for words in vocabularies.values() for word in words)
    sources = (cell.source for cell in (*program.cells, *program.modules.values()))
    used = _words(*(text for code in sources for text in re.findall(r"""["'].*["']""", code)))
    return {
        name: sum(1 / stages_with[word] for word in words & used if stages_with[word] <= 2)
        for name, words in vocabularies.items()
    }


def _docstrings(course: Course, stage: Stage) -> list[str]:
    """The rules of its game, as students read them."""
    rule = rf'@exercise\("{game_of(course, stage)}".*\n(?:@.*\n)*def .*\n +"""(.*)'
    return re.findall(rule, checks_text(course, stage))


def _words(*texts: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"[a-z]{4,}", " ".join(texts).lower())}


def _given_functions(course: Course, stage: Stage) -> set[str]:
    path = course.stage_file(stage, "given.py")
    return set(source.functions(source.parse(path))) if path.exists() else set()
