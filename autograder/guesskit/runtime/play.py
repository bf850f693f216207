"""Play one game: type a plan's entries, and keep what the game prints between them."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from guesskit.runtime import state
from guesskit.runtime.problems import problem_from
from guesskit.runtime.surroundings import Surroundings, finish
from guesskit.runtime.watchdog import Watchdog

Message = dict[str, Any]

_MOST_SIDE_QUESTIONS = 40


def play_once(
    start: Callable[[Message], object],
    plan: Message,
    request: Message,
    around: Surroundings,
    watchdog: Watchdog,
    consult: Callable[[Message], Any],
) -> Message:
    """`start` runs the game, and is given the record of it, which grows as it is played."""
    screen, game = around.screen, _no_turns()
    waiting, known = list(plan["entries"]), tuple(map(tuple, request["side_questions"]))
    side_questions = answered = 0  # `answered`: the pieces on the screen that are dealt with

    def keyboard(prompt: str) -> str:
        nonlocal side_questions, answered
        question = prompt if prompt.strip(" >:") else "".join(screen.pieces[answered:][-4:])
        question = question.rstrip().rpartition("\n")[2][-300:]
        screen.write(prompt)
        may_be_aside = side_questions < _MOST_SIDE_QUESTIONS and not (waiting and plan["literal"])
        if may_be_aside and (answer := _side_answer(question, known)) is not None:
            side_questions += 1
            screen.write(f"{answer}\n")
            answered = len(screen.pieces)
            game["keys"].append(answer)
            return str(answer)
        if plan["ends_input"] and not waiting:
            raise EOFError("EOF when reading a line")
        game["printed"].append(screen.take())
        game["prompts"].append(prompt)
        answered = 0
        entry = waiting.pop(0) if waiting else None
        if entry is None and plan["interactive"]:
            entry = consult({"printed": game["printed"][-1], "prompt": prompt})
        if entry is None:
            frames = watchdog.student_frames()
            game["variables"] = state.peek(watchdog.home, frames, request["names"])
            watchdog.stop("asking")
        game["typed"].append(entry)
        game["keys"].append(entry)
        return str(entry)

    around.keyboard = keyboard
    around.clear(request["limits"]["output_kb"] * 1000)
    around.chance.start(plan["seed"], plan["steer"])
    watchdog.begin(request["limits"]["call_seconds"])
    problem = None
    try:
        finish(start(game))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        problem = watchdog.release()
        if problem is None and not isinstance(error, SystemExit):
            problem = problem_from(error, watchdog.home)
            problem = None if game["typed"] and _is_leftover(problem) else problem
    problem = watchdog.release() or problem
    if len(game["printed"]) == len(game["typed"]):
        game["printed"].append(screen.take())
    kind = problem["kind"] if problem else "finished"
    ending = kind if kind in ("finished", "asking", "error") else "stopped"
    return {**game, "ending": ending, "problem": problem, "draws": around.chance.draws}


@lru_cache(maxsize=200)
def _side_answer(question: str, known: tuple[tuple[str, str], ...]) -> str | None:
    return next((answer for pattern, answer in known if re.search(pattern, question)), None)


def unplayed(problem: Message) -> Message:
    return {**_no_turns(), "printed": [""], "draws": [], "ending": "stopped", "problem": problem}


def _is_leftover(problem: Message) -> bool:
    """Whether the game has ended in its starter's `raise NotImplementedError`."""
    functions = [name for _, _, name in problem["stack"] if name != "<module>"]
    return problem["type"] == "NotImplementedError" and len(functions) <= 1


def _no_turns() -> Message:
    """`keys` is all that was typed: the entries in `typed`, and the answers to side questions."""
    return {"printed": [], "prompts": [], "typed": [], "keys": [], "variables": {}}
