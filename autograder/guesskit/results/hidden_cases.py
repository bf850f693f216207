"""Take the cases of hidden rules out of a result, for feedback on an assignment that is open."""

from dataclasses import replace

from guesskit.results.records import Doubt, Evidence, ExerciseResult, Repair, RuleResult

COMES_LATER = (
    "A hidden check fails. You will see its failing case once the assignment is closed for the"
    " whole class."
)


def shown_rule(result: ExerciseResult) -> int:
    """Return the index of the rule whose case is shown first.

    That is the first rule that timed out, or else the first rule that has a failing case.
    """
    failed = [index for index, rule in enumerate(result.rules) if rule.evidence]
    return min(failed, key=lambda index: result.rules[index].status != "timeout")


def has_hidden_case(result: ExerciseResult) -> bool:
    """Return whether a result has a failing case that must wait until the assignment is closed."""
    return any(_is_hidden(rule.evidence, rule) for rule in result.rules)


def without_hidden_cases(result: ExerciseResult, note: str = COMES_LATER) -> ExerciseResult:
    """Return a result without its hidden cases, and without the sentences that describe them.

    The points and the rules' titles stay. If a case is taken out, `note` is added to say so.
    """
    if result.hidden_notes:
        notes = [text for text in result.notes if text not in result.hidden_notes]
        result = replace(result, notes=notes, hidden_notes=[])
    if not has_hidden_case(result):
        return result
    rules = [replace(r, evidence=None) if _is_hidden(r.evidence, r) else r for r in result.rules]
    if _is_hidden(result.evidence, result.rules[shown_rule(result)]):
        evidence = next((rule.evidence for rule in rules if rule.evidence), None)
        result = replace(result, evidence=evidence)
        # An explanation whose name begins with `seen-` was worked out from the hidden case.
        if not evidence or (result.mistake or "").startswith("seen-"):
            result = replace(result, mistake=None, explanation="")
    return replace(
        result,
        rules=rules,
        notes=[*result.notes, note] if note else result.notes,
        # The name of a missing file may be a part of the case.
        doubts=[Doubt("undecided") if d.code == "call_lacks" else d for d in result.doubts],
        repair=_public_repair(result.repair) if result.evidence else None,
    )


def _is_hidden(case: Evidence | None, rule: RuleResult) -> bool:
    return case is not None and (rule.hidden if case.is_hidden is None else case.is_hidden)


def _public_repair(repair: Repair | None) -> Repair | None:
    """Return a repair without any remarks that could reveal a hidden case.

    If the repair changes several lines, a remark such as "the code does not handle an empty `xs`"
    may be about the hidden case alone.
    """
    if repair and len(repair.lines) > 1:
        return replace(repair, lines=[replace(line, remark="") for line in repair.lines])
    return repair
