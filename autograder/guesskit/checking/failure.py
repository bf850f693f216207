"""The exception with which a check says that a rule is broken."""

from typing import NoReturn

from guesskit.results.records import Doubt, Evidence, Status


class Failure(AssertionError):
    """Raised when student code breaks a rule. `evidence` is what the student is shown.

    `symptom` says how it broke, free of the student's wording and of chance. Two solutions with the
    same symptoms on every rule behave alike, and that is how a known mistake is recognised. A
    failure without a symptom is never diagnosed. `earned` is the rule's partial credit, up to 1.
    A `doubt` holds the score for a person, and `undecided` does so without a particular reason.
    """

    def __init__(
        self,
        evidence: Evidence,
        symptom: object = None,
        *,
        status: Status = "failed",
        earned: float = 0,
        undecided: bool = False,
        doubt: Doubt | None = None,
        by_wording: bool = False,
    ) -> None:
        rows = [f"{label} {text}" for label, text in evidence.rows]
        super().__init__("\n".join(filter(None, [evidence.call, *rows, evidence.reason])))
        self.evidence, self.status, self.earned = evidence, status, earned
        self.symptom = None if symptom is None else str(symptom)
        self.doubt = doubt or (Doubt("undecided") if undecided else None)
        self.by_wording = by_wording  # The check did not find certain words in a game's output.
        self.advice = ""  # The course's author sees this if the reference fails in this way.
        self.is_skip = False
        self.trait: tuple[str, str] | None = None  # a name, and a sentence on how the code behaves
        self.is_hidden: bool | None = None  # The first test that met this failure was hidden.
        # If this shows a smaller case than the first that failed, that one's failure is here.
        self.first: Failure | None = None


def fail(reason: str, symptom: object = None) -> NoReturn:
    """Fail the rule with a sentence for the student. Without a `symptom`, no mistake is named."""
    raise Failure(Evidence(reason=reason), symptom)
