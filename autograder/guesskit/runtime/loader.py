"""In the child: run a submission's statements, survive each failure, and put lent helpers in."""

import random
from collections.abc import Callable
from typing import Any

from guesskit.runtime import calls, wire
from guesskit.runtime.batches import maker_of
from guesskit.runtime.problems import problem_from
from guesskit.runtime.runner import Message, Runner

# A cell such as `name = input(...)` gets this, a few times, so that the name exists.
_STAND_IN_ENTRY = "1"
_STAND_IN_ENTRIES = 3


def load(runner: Runner, request: Message, announce: Callable[[int], None]) -> Message:
    """Run the steps in order. Returns the problem of each one that failed, by its index."""
    namespace, target = runner.namespace, request["name"]
    steps: list[Message] = request["steps"]
    lent = {name: _proxy(runner, name, form, None) for name, form in request["lent"].items()}
    namespace.update(lent)
    problems: dict[int, Message] = {}

    def run(index: int) -> None:
        step, before = steps[index], namespace.get(target)
        if step["kind"] != "definition":
            announce(index)  # if it kills this process, the next one leaves it out
        problem = _run_step(runner, step, request["limits"])
        problems.pop(index, None)
        if problem:
            problems[index] = problem
        if callable(before) and not callable(namespace.get(target)):
            namespace[target] = before  # `all_codes = all_codes()` in a scratch cell
        for name, form in request["lent"].items():
            if namespace.get(name) is not lent[name]:
                lent[name] = namespace[name] = _proxy(runner, name, form, namespace.get(name))

    for index in range(len(steps)):
        run(index)
    # A statement may stand above what it needs, because the student ran the cells in another order.
    for _ in range(len(problems)):
        ready = [i for i, problem in problems.items() if problem.get("name") in namespace]
        ready = [i for i in ready if not _is_replaced(steps, i, problems)]
        if not ready:
            break
        for index in ready:
            run(index)
    return {"problems": {str(index): problem for index, problem in problems.items()}}


def _is_replaced(steps: list[Message], index: int, problems: dict[int, Message]) -> bool:
    later = [step for i, step in enumerate(steps) if i > index and i not in problems]
    return any(set(steps[index]["binds"]) & set(step["binds"]) for step in later)


def _run_step(runner: Runner, step: Message, limits: Message) -> Message | None:
    entries = [_STAND_IN_ENTRY] * _STAND_IN_ENTRIES
    watchdog = runner.watchdog
    runner.around.keyboard = lambda prompt: entries.pop() if entries else watchdog.stop("input")
    runner.around.clear(limits["output_kb"] * 1000)
    watchdog.calls += 1
    # A large library can take longer to import than a call may take, and that is not the student.
    watchdog.call_seconds = limits["rule_seconds" if step["kind"] == "import" else "call_seconds"]
    try:
        exec(step["code"], runner.namespace)
    except BaseException as error:
        return watchdog.release() or problem_from(error, runner.namespace)
    return watchdog.release()


def _proxy(runner: Runner, name: str, form: Message, own: object) -> Callable[..., object]:
    """Stands in for a helper. The checking process answers, so that no solution is ever here."""
    signature = calls.parameters(own) if callable(own) else None
    or_globals: list[str | None] = form["or_globals"]
    positions = calls.passed_positions(own, or_globals) if callable(own) else None
    answers: dict[bytes | None, Callable[[], object]] = {}
    fewest = max(len(or_globals), 1)

    def refuse() -> object:
        raise TypeError(f"{name} cannot work with these arguments")

    def helper(*arguments: Any, **named: Any) -> object:
        seed = 0
        if named and signature:
            arguments, named = signature.bind(*arguments, **named).args, {}
        if len(arguments) < fewest:
            if or_globals and not named:
                passed = dict(zip(positions or range(len(arguments)), arguments, strict=False))
                arguments = tuple(
                    passed[i] if i in passed else runner.namespace.get(global_name or "")
                    for i, global_name in enumerate(or_globals)
                )
            # Without arguments a helper may be drawing a secret, which must follow the seed.
            seed = 0 if arguments else random.getrandbits(32)
        key = calls.flat([arguments, named, seed] if named or seed else arguments)
        if key is None or key not in answers:
            if not (answer := runner.loans.get(name, {}).get(key)):
                encoded = wire.encode([arguments, named])
                answer = runner.consult({"helper": name, "arguments": encoded, "seed": seed})
            answers[key] = refuse if answer is None else maker_of(answer)
        return answers[key]()

    return helper
