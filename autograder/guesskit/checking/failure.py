"""How a check says that a rule is broken."""

from typing import NoReturn

from guesskit.results.records import Doubt, Evidence, Status


class Failure(AssertionError):
    """A broken rule.

    `symptom` says how it broke, free of the student's wording and of chance. Two solutions with the
    same symptoms on every rule behave alike, and that is how a known mistake is recognised. A
    failure without a symptom is never diagnosed.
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
        # The check cannot tell, so a person should.
        self.doubt = doubt or (Doubt("undecided") if undecided else None)
        self.by_wording = by_wording  # it looked for words in a game's output, and found none
        self.advice = ""  # for the author, if the reference fails so
        self.is_skip = False
        self.is_observed = False  # it is among the calls that were compared with the reference
        self.error = ""  # the type of the student's error that it comes of
        self.trait: tuple[str, str] | None = None  # a name, and a sentence on how the code behaves
        self.is_hidden = False  # its case is a hidden one, though its rule may not be


def fail(reason: str, symptom: object = None) -> NoReturn:
    """Fail the rule with a sentence for the student."""
    raise Failure(Evidence(reason=reason), symptom)
