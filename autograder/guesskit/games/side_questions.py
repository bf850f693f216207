"""Learn how to answer a game's side questions, such as "What is your name?" or "Play again?".

They are recognized by how the game behaves. An opening question is asked once, before play begins.
A closing question first appears when play is over, and some answer to it ends the program.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice, product

from guesskit.checking.api.dialogue import Dialogue
from guesskit.checking.api.functions import StudentFunction
from guesskit.runtime.play import SIDE_QUESTIONS
from guesskit.runtime.protocol import Plan

Questions = Sequence[tuple[str, str]]  # Each is a regular expression for a prompt, and its answer.
PlayWith = Callable[[Questions], Dialogue]

MAX_OPENING = 3
_MENU_LINES = 6
_COUNTS_GUESSES = re.compile(r"(?i)\b(?:tries|attempts|guesses|turns|chances|lives|digits)\b")
_END = r"(?:\s|\x1b\[[0-9;]*m)*$"
_ASKS_GUESS = r"(?i)^(?!.*\b(?:again|another|more|new)\b).*\b(?:guess|attempt|score|number|code)"
_CHOICE = re.compile(r"\b(\w+)\s*(?:/|,|\bor\b)\s*\w")
_ASKS_SETTING = re.compile(
    r"(?i)difficult|level|mode|easy|hard|how many|range|max|highest|length|number of|limit|bound"
    r"|\b(?:min|minimum|lowest|lower|upper|smallest|largest|starting|ending)\b"
)


def side_questions_of(
    game: StudentFunction, has_begun: Callable[[str], object], to_the_end: Sequence[str]
) -> Questions:
    """Learn a game's side questions, and return them for `play(side_questions=...)`.

    `has_begun(printed)` says whether play has started. The entries `to_the_end` finish a game.
    """
    start = partial(play_with, game, ())

    def get_started(known: Questions, depth: int = MAX_OPENING) -> Questions | None:
        if has_begun(start(known).printed[0]):
            return known
        options = with_opening(start, known) if depth else ()
        return next(filter(None, (get_started(more, depth - 1) for more in options)), None)

    def learn() -> Questions:
        known = get_started(SIDE_QUESTIONS) or get_started([]) or SIDE_QUESTIONS
        return with_closing(partial(play_with, game, to_the_end), known, questions_in(start(known)))

    return game.once("side questions", learn)


def play_with(game: StudentFunction, entries: Sequence[str], questions: Questions) -> Dialogue:
    return game.play_all([Plan(entries, 1)], questions)[0]


def questions_in(dialogue: Dialogue) -> list[str]:
    """Return a regular expression for the question before each entry. Any number matches."""
    patterns = []
    for prompt, printed in zip(dialogue.prompts, dialogue.printed, strict=False):
        text = prompt if prompt.strip(" >:") else printed.removesuffix(prompt)
        line = text.rstrip().rpartition("\n")[2].strip()[-80:]
        patterns.append(r"\d+".join(map(re.escape, re.split(r"\d+", line))) + _END if line else "")
    return patterns


def with_opening(
    play: PlayWith, known: Questions, place: int = 0, settings: Questions = ()
) -> Iterator[Questions]:
    """Yield `known` plus an answer to the question at `place`, for two answers that get past it.

    The answers of any `settings` whose pattern is in the question are tried first.
    """
    before = play(known)
    if not (question := "".join(questions_in(before)[place : place + 1])):
        return

    def gets_past(more: Questions) -> bool:
        after = play(more)
        answered = len(after.keys) - len(after.typed) - (len(before.keys) - len(before.typed))
        return 1 <= answered <= MAX_OPENING and len(after.prompts) > place

    offered = _CHOICE.findall(before.printed[place][-200:].rstrip().rpartition("\n")[2])[-1:]
    text = _as_text(question)
    fitting = [answer for pattern, answer in settings if re.search(pattern, text, re.IGNORECASE)]
    usual = ["Robin", *offered, "y", "yes", "1", "easy", "n", "", "10"]
    answers = list(dict.fromkeys(fitting + usual))
    if _asks_for_a_guess(question) and not _ASKS_SETTING.search(text):
        answers = [answer for answer in answers if not answer.isdecimal()]
    yield from islice(filter(gets_past, ([(question, a), *known] for a in answers)), 2)


def with_closing(play: PlayWith, known: Questions, usual: Sequence[str]) -> Questions:
    """Return `known` plus the answer that ends the program at its closing question, if it has one.

    `play` plays at least to the end of a game. `usual` are the questions asked during play.
    """
    asked = questions_in(play(known))
    new = [q for q in dict.fromkeys(asked) if q and q not in usual and not _asks_for_a_guess(q)]
    for question, answer in product(new[:3], ("n", "no", "q", "quit", "0", "5")):
        after = play(more := [(question, answer), *known])
        is_last = after.ending == "finished" and len(after.typed) == asked.index(question)
        if is_last and after.keys[-3:].count(answer) == 1:
            return more
    return known


def may_change_the_game(questions: Questions, known: Questions, printed: str) -> bool:
    """Return whether a newly learnt question asks for a setting, such as the difficulty.

    `printed` is the game's opening. A menu of settings may stand above a prompt such as "Choice:".
    """
    for question, answer in set(questions) - set(known):
        text = _as_text(question)
        asked = re.search(question.removesuffix(_END), printed)
        if asked and answer not in ("y", "yes", ""):
            text += " ".join(printed[: asked.start()].split("\n")[-_MENU_LINES:])
        if _ASKS_SETTING.search(text) or (answer.isdecimal() and _COUNTS_GUESSES.search(text)):
            return True
    return False


def _asks_for_a_guess(question: str) -> bool:
    return bool(re.search(_ASKS_GUESS, _as_text(question)))


def _as_text(question: str) -> str:
    """Return the words of a question that `questions_in` has turned into a pattern."""
    return question.removesuffix(_END).replace("\\", "")
