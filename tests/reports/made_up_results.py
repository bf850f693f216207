"""Made-up results, for the tests and benchmarks of the reports."""

import random
from dataclasses import replace

from guesskit.results.records import (
    CodeExcerpt,
    Evidence,
    ExerciseResult,
    ManualChange,
    Repair,
    RepairedLine,
    RuleResult,
    SubmissionResult,
    TranscriptLine,
)

HOSTILE = (
    "\"'></pre></title></style></script><img src=x onerror=alert(1)><script>alert(2)</script>"
    '" onclick="alert(3) `<img src=y>` {{ 7 * 7 }} \u202e\x00\ud800'
)

WRONG_ANSWER = ExerciseResult(
    "check_guess",
    "failed",
    2,
    4,
    mistake="ends-wrap-round",
    explanation="You treat the two ends of the row as neighbours. The circle is in the last place "
    "and belongs in the first: four places away.",
    notes=["Your `find_position` is right, so the cause is here."],
    evidence=Evidence(
        call='check_guess(list("tsrpc"), list("ctsrp"))',
        rows=[
            ("returned", "adjacent adjacent adjacent adjacent adjacent"),
            ("should be", "adjacent adjacent adjacent adjacent wrong"),
        ],
    ),
    rules=[
        RuleResult("A shape in its place is `correct`", "passed", 2, 2),
        RuleResult("The ends are not neighbours", "failed", 0, 2, hidden=True),
    ],
)
WRONG_TURN = ExerciseResult(
    "shape_game",
    "failed",
    5,
    7,
    evidence=Evidence(
        transcript=[
            TranscriptLine("What is your name? ", "Sam"),
            TranscriptLine("Guesses left: 5"),
            TranscriptLine("Your guess: ", "ccccc"),
            TranscriptLine("Not valid.", wrong=True),
            TranscriptLine("Guesses left: 4", wrong=True),
        ],
        reason="The first invalid guess should cost a warning.",
        replay='replay(shape_game, ["Sam", "ccccc"])',
    ),
)
CRASH = ExerciseResult(
    "parse_guess",
    "error",
    0,
    3,
    evidence=Evidence(
        call='parse_guess("c t s r p")',
        place="cell 12, line 3",
        code="    return leters",
        reason="The name `leters` is not defined.",
    ),
)
PASSED = ExerciseResult(
    "find_position", "passed", 2, 2, rules=[RuleResult("Finds", "passed", 2, 2)]
)
BLANK = ExerciseResult(
    "apply_penalty", "missing", 0, 2, rules=[RuleResult("Costs", "missing", 0, 2)]
)
UNDECIDED = ExerciseResult("random_arrangement", "error", 0, 3, needs_review=True)


def saying_everywhere(text):
    """A submission with this text in every field that is shown."""
    evidence = Evidence(
        text, [(text, text)], [TranscriptLine(text, text, True)], text, text, text, text
    )
    rules = [RuleResult(text, "failed", 0, 1)]
    exercise = ExerciseResult(text, "failed", 0, 1, text, text, [text], evidence, rules)
    line = RepairedLine(1, 1, text, text, remark=text, columns=(3, 40))
    exercise = replace(exercise, repair=Repair([line], [CodeExcerpt(text, 1, [text, text])]))
    manual = [ManualChange(None, None, text), ManualChange(text, 0, text, 1)]
    return SubmissionResult(
        text, "shapes", text, [exercise], [text], [text], name=text, submitted=text, manual=manual
    )


def made_up_class(stage, size):
    chance = random.Random(size)
    results = []
    for number in range(size):
        skill = chance.betavariate(5, 2)
        exercises = []
        for exercise in stage.exercises:
            kind = (
                PASSED if chance.random() < skill else chance.choice([WRONG_ANSWER, CRASH, BLANK])
            )
            score = exercise.points * kind.score / kind.max_score
            exercises.append(
                replace(kind, name=exercise.name, score=score, max_score=exercise.points)
            )
        student = f"s{number}"
        results.append(
            SubmissionResult(
                student, stage.name, f"{student}.ipynb", exercises, name=f"Student {number}"
            )
        )
    return results
