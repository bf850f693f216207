"""Say who may see which part of a repair, and which repairs count as the same."""

from dataclasses import replace

from guesskit.results.records import ExerciseResult, Repair


def without_fix(result: ExerciseResult) -> ExerciseResult:
    """Return a result whose repair has only what a student may see: lines of their own code."""
    if not (repair := result.repair):
        return result
    if repair.is_rewrite:
        return replace(result, repair=Repair([], [], is_rewrite=True))
    return replace(result, repair=Repair(repair.lines, repair.code))


def repair_key(result: ExerciseResult) -> str:
    """Return what results with the same repair share, or "" for no repair or a rewrite."""
    return result.repair.key if result.repair and not result.repair.is_rewrite else ""
