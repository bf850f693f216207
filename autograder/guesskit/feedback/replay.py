"""Play a failed check's dialogue again in the student's kernel, showing all that it prints."""

from collections.abc import Sequence
from typing import Any

from guesskit.checking.api.functions import StudentFunction
from guesskit.checking.api.link import Link
from guesskit.checking.backends.in_process import KernelConnection
from guesskit.checking.backends.kernel import history
from guesskit.checking.failure import Failure
from guesskit.checking.reference.answers import RecordedReference
from guesskit.course.model import Course
from guesskit.runtime.protocol import Plan


def replay_text(
    pack: Course,
    game: str,
    namespace: dict[str, Any],
    entries: Sequence[str],
    seed: int,
    steer: str | None,
) -> str:
    """Return the game's dialogue, followed by its error or by the state that it was left in."""
    stage, exercise = pack.exercise(game)
    answers, ran = RecordedReference(pack, stage), history(namespace)
    names = ran.graph.involved(game) if "_ih" in namespace else None
    connection = KernelConnection(namespace, lambda: ran, answers, names)
    link = Link(connection, stage, exercise, pack.limits_for(exercise), answers)
    plan, text = Plan([str(entry) for entry in entries], seed, steer), ""
    try:
        [dialogue] = StudentFunction(link, game).play_all([plan], side_questions=[])
        typed = [f"{entry}\n" for entry in dialogue.typed]
        text = "".join(map(str.__add__, dialogue.printed, [*typed, ""])).rstrip()
        dialogue.must_not_crash()
    except Failure as failure:
        evidence = failure.evidence
        text = text or "\n".join(line.text + (line.typed or "") for line in evidence.transcript)
        place = f"\n{evidence.place}: {evidence.code}" if evidence.place else ""
        return f"{text}\n\n{evidence.reason}{place}".strip()
    finally:
        link.close()
    if dialogue.is_over:
        return f"{text}\n\n(The game has ended.)"
    variables = "".join(f"\n    {name} = {value}" for name, value in dialogue.variables.items())
    return f"{text}\n\n(The game is waiting for another entry.){variables}"
