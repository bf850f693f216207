"""Write out what `guesskit audit --class` has found, for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from guesskit._util.words import count_of, join_names
from guesskit.authoring.audit.gaps_file import Gap, GapReport

_MOST_NAMES = 5


def format_gaps(report: GapReport, folder: str) -> Iterator[str]:
    """Yield the lines of the report on the class in `folder`."""
    for dispute in report.disputes:
        yield f"Check the reference of `{dispute.exercise}`: nearly the whole class disagrees."
        yield from _describe(dispute)
        yield ""
    for exercise, group in groupby(report.gaps, lambda gap: gap.exercise):
        gaps = list(group)
        students = count_of(len({s for gap in gaps for s in gap.students}), "passing submission")
        yield f"`{exercise}`: the checks miss a wrong answer in {students}."
        for gap in gaps:
            yield from _describe(gap)
            loss = f"lose {count_of(gap.points, 'point')}" if gap.points else "fail"
            yield f"      Would {loss}: {join_names(gap.students, limit=_MOST_NAMES)}"
        yield from _what_to_add(gaps)
        yield ""
    if counts := [f"`{name}` ({count:,})" for name, count in report.compared.items()]:
        yield f"Passing submissions that were tried on new calls: {', '.join(counts)}."
    yield from (*report.notes, "")
    if report.gaps:
        yield "No grade has changed. Add a case only if the lesson allows the call. Then run:"
        yield f"  guesskit regrade {folder}"
    elif not report.disputes:
        yield (
            "No hole was found in the checks." if report.compared else "Nothing could be compared."
        )


def _describe(gap: Gap) -> Iterator[str]:
    yield ""
    yield from (f"  {line}" for line in gap.call.split("\n"))
    yield f"      The reference: {gap.expected}"
    answers = Counter(gap.answers.values()).most_common()
    for text, times in answers[:3]:
        yield f"      {count_of(times, 'student')}: {text}"
    if others := sum(times for _, times in answers[3:]):
        yield f"      {count_of(others, 'student')}: something else"
    if gap.caution:
        yield f"      {gap.caution}"


def _what_to_add(gaps: Sequence[Gap]) -> Iterator[str]:
    for where in dict.fromkeys(gap.where for gap in gaps):
        yield from ("", f"  Add to {where}:")
        for gap in (gap for gap in gaps if gap.where == where):
            yield from (f"    {line}" for line in gap.code.split("\n"))
