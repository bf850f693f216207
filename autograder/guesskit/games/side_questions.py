"""Learn which of a game's questions are no part of it, by how it behaves and not by their words.

An opening question is asked once, before play begins. A closing one is new when play is over, and
some answer to it ends the program.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, product

from guesskit.checking.api.dialogue import Dialogue, Plan
from guesskit.checking.api.functions import StudentFunction
from guesskit.runtime.side_questions import SIDE_QUESTIONS

Questions = Sequence[tuple[str, str]]  # each a pattern, with its answer
Play = Callable[[Questions], Dialogue]

MOST_OPENING = 3
_END = r"(?:\s|\x1b\[[0-9;]*m)*$"
_FOR_A_GUESS = re.compile(
    r"(?i)^(?!.*\b(?:again|another|more|new)\b).*\b(?:guess|attempt|score|number|code)"
)
_CHOICE = re.compile(r"\b(\w+)\s*(?:/|,|\bor\b)\s*\w")
_MATTERS = re.compile(r"(?i)difficult|level|mode|easy|hard|how many|range|max|highest|length")


def question_at(dialogue: Dialogue, index: int) -> str:
    """What was asked before that entry, as a pattern in which any number fits."""
    prompt, printed = dialogue.prompts[index], dialogue.printed[index]
    text = prompt if prompt.strip(" >:") else printed.removesuffix(prompt)
    line = text.rstrip().rpartition("\n")[2].strip()[-80:]
    return r"\d+".join(map(re.escape, re.split(r"\d+", line))) + _END if line else ""


def questions_in(dialogue: Dialogue) -> list[str]:
    return [question_at(dialogue, index) for index in range(len(dialogue.prompts))]


def with_opening(play: Play, known: Questions, place: int = 0) -> Iterator[Questions]:
    """`known` and an answer to the question at this place, for each answer that leads on."""
    asked = questions_in(before := play(known))
    if not (question := "".join(asked[place : place + 1])):
        return
    may_be_a_guess = _is_for_a_guess(question) and not _MATTERS.search(question)
    offered = _CHOICE.findall(before.printed[place][-200:].rstrip().rpartition("\n")[2])[-1:]
    for answer in dict.fromkeys(["Robin", *offered, "y", "yes", "1", "easy", "n", "", "10"]):
        if not (may_be_a_guess and answer.isdecimal()):
            after = play(more := [(question, answer), *known])
            if 1 <= _side_answers(after, before) <= MOST_OPENING and len(after.prompts) > place:
                yield more


def with_closing(play: Play, known: Questions, usual: Sequence[str]) -> Questions | None:
    """`play` plays to the end, and perhaps beyond. `usual` are the questions of play itself."""
    asked = questions_in(play(known))
    new = [q for q in dict.fromkeys(asked) if q and q not in usual and not _is_for_a_guess(q)]
    for question, answer in product(new[:3], ("n", "no", "q", "quit", "0", "5")):
        after = play(more := [(question, answer), *known])
        is_last = after.ending == "finished" and len(after.typed) == asked.index(question)
        if is_last and after.keys[-3:].count(answer) == 1:
            return more
    return None


def may_change_the_game(questions: Questions, known: Questions) -> bool:
    return any(_MATTERS.search(pattern) for pattern, _ in set(questions) - set(known))


def _is_for_a_guess(question: str) -> bool:
    return bool(_FOR_A_GUESS.search(question.replace("\\", "")))


def _side_answers(after: Dialogue, before: Dialogue) -> int:
    """How many more it gave."""
    return len(after.keys) - len(after.typed) - (len(before.keys) - len(before.typed))


def side_questions_of(
    game: StudentFunction, has_begun: Callable[[str], object], to_the_end: Sequence[str]
) -> Questions:
    """For `play`. `has_begun` knows the game's real first words, and `to_the_end` finishes it."""

    def play(entries: Sequence[str], questions: Questions) -> Dialogue:
        return game.play_all([Plan(entries, 1)], questions)[0]

    def opened(known: Questions, depth: int) -> Questions | None:
        if has_begun(play((), known).printed[0]):
            return known
        more = with_opening(partial(play, ()), known) if depth else ()
        return next(filter(None, (opened(one, depth - 1) for one in islice(more, 2))), None)

    def learn() -> Questions:
        known = opened(SIDE_QUESTIONS, MOST_OPENING) or opened([], MOST_OPENING) or SIDE_QUESTIONS
        usual = questions_in(play((), known))
        return with_closing(partial(play, to_the_end), known, usual) or known

    return game.once("side questions", learn)
