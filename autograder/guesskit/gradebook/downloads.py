"""Several downloads in one folder: what a new one replaces, and whose copy then counts."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import PurePath

from guesskit.gradebook.entries import Candidate, Entry
from guesskit.intake.counting import by_content, is_later, latest, real_work, without_repeats

_REPLACED = " (as it was before)"  # after the path of a download that has since been overwritten


def with_main_stage(entries: list[Entry], from_lms: bool) -> list[Entry]:
    """Mark one download's entries by the stage that it is about.

    A file that cannot be read was probably meant for that stage. An LMS's download is of one
    assignment, so a stage that few of its students have came with the wrong one.
    """
    stages = Counter(entry.stage for entry in entries if entry.stage)
    main = max(stages, key=stages.__getitem__, default=None)
    rare = {stage for stage, count in stages.items() if main and count <= stages[main] / 2}
    return [
        replace(
            entry,
            meant_for=entry.meant_for or main,
            came_with=main if entry.stage in rare and from_lms else None,
        )
        for entry in entries
    ]


def merged(old: list[Entry], new: list[Entry], only_stage: str | None) -> list[Entry]:
    """A download replaces what it brought before. Real work from any other one stays."""
    sources = {entry.source for entry in new}
    repeats: dict[tuple[str, str | None], list[Entry]] = defaultdict(list)
    for entry in new:
        repeats[entry.student, entry.meant_for].append(entry)
        repeats[entry.student, None].append(entry)
    files = {(entry.student, entry.source, entry.file) for entry in new}
    overwritten = _overwritten([entry for entry in old if entry.source in sources], new)
    kept = []
    for entry in old:
        newer = repeats.get((entry.student, entry.meant_for), [])
        if entry.stage is None and (entry.student, entry.source, entry.file) in files:
            continue
        if entry.source in sources:
            if only_stage and entry.meant_for not in (only_stage, None):
                kept.append(entry)
                continue
            if entry.meant_for not in overwritten:
                continue
            entry = replace(entry, source=entry.source + _REPLACED)
        if not newer:
            kept.append(entry)
        elif entry.is_real_work and not any(_is_moved(entry, other) for other in newer):
            kept.append(_with_doubt_if_unread(entry, newer))
    return kept + new


def _overwritten(before: list[Entry], now: list[Entry]) -> set[str | None]:
    """The stages that most of a path's students no longer have: it holds another download now."""
    students = {(entry.student, entry.meant_for) for entry in now if not entry.came_with}
    codes = {copy.code for entry in now for copy in entry.candidates if not copy.blank}
    balance: Counter[str | None] = Counter()
    for entry in before:
        renamed = any(copy.code in codes for copy in entry.candidates)
        stays = renamed or (entry.student, entry.meant_for) in students
        balance[entry.meant_for] += 1 if stays else -1
    return {stage for stage, lead in balance.items() if lead < 0}


def _is_moved(old: Entry, new: Entry) -> bool:
    """Whether this is the same hand-in, found at another path."""
    is_same = (old.stage, old.content) == (new.stage, new.content)
    return is_same and not new.came_with and not is_later(new.stamp, old.stamp)


def _with_doubt_if_unread(entry: Entry, newer: list[Entry]) -> Entry:
    doubt = "A file from a later download could not be graded."
    doubts = [other for other in entry.doubts if other != doubt]
    unread = not any(other.is_real_work for other in newer) and not all(e.stage for e in newer)
    return replace(entry, doubts=doubts + [doubt] * unread)


def standing(entries: list[Entry]) -> list[Entry]:
    """One entry for each student's stage, and each file that could not be read."""
    by_place = defaultdict(list)
    for entry in entries:
        if entry.stage:
            by_place[entry.student, entry.stage].append(entry)
    assigned = {entry.stage for entry in entries if not entry.came_with}
    chosen = [_of_downloads(rivals, stage in assigned) for (_, stage), rivals in by_place.items()]
    return chosen + [entry for entry in entries if not entry.stage]


def _of_downloads(rivals: list[Entry], has_own_download: bool) -> Entry:
    rivals = sorted(rivals, key=lambda entry: entry.source)  # whatever order they were graded in
    real = real_work(rivals) or rivals[-1:]
    proper = [entry for entry in real if not entry.came_with] or real
    entry, *unordered = (alike[-1] for alike in by_content(latest(without_repeats(proper))))
    if unordered:
        copies = [_named(copy, e) for e in (entry, *unordered) for copy in e.candidates]
        entry = replace(entry, candidates=copies)
    strays = [e for e in real if e not in proper and e.content != entry.content]
    review = [f"Another copy came with `{e.came_with}`, and does not count." for e in strays]
    doubts = []
    if entry.came_with and entry.is_real_work and has_own_download:
        doubts = [f"It came with `{entry.came_with}`. It may be late, or the wrong file."]
    return replace(entry, review=entry.review + review, doubts=entry.doubts + doubts)


def _named(copy: Candidate, entry: Entry) -> Candidate:
    return replace(copy, file=f"{copy.file} in {PurePath(entry.source).name}")
