"""Say who may see which part of a repair, and which repairs count as the same."""

from dataclasses import replace

from guesskit.results.records import ExerciseResult, Repair


def visible_repair(result: ExerciseResult) -> Repair | None:
    """Return a copy of a result's repair with only what its student may see, if there is any.

    The rest holds the fix, which may come from another student's work. So whatever goes to a
    student takes its repair from here.
    """
    repair = result.repair
    if not repair or result.is_done or result.status == "missing":
        return None
    if repair.is_rewrite:  # A result without rules has no code that ran, as after a syntax error.
        return Repair([], [], is_rewrite=True) if result.rules else None
    return Repair(repair.lines, repair.code) if repair.lines else None


def without_fix(result: ExerciseResult) -> ExerciseResult:
    """Return a result that has only the visible part of its repair."""
    return replace(result, repair=visible_repair(result)) if result.repair else result


def repair_key(result: ExerciseResult) -> str:
    """Return what results with the same repair share, or "" for no repair or a rewrite."""
    return result.repair.key if result.repair and not result.repair.is_rewrite else ""
