"""Read what a game told the player, in the student's own wording, and judge those replies.

Students lay replies out in many ways, so many ways of reading are tried. A game passes if a single
way reads all of its replies as right, which a wrong game cannot manage by luck.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from guesskit.checking.api.dialogue import Dialogue

Parser = Callable[[str], Any]  # It returns the value that it finds in a text, or None.

_NUMBER_WORDS = [
    "zero", "one first", "two second twice", "three third", "four fourth", "five fifth",
    "six sixth", "seven seventh", "eight eighth", "nine ninth", "ten tenth",
]  # fmt: skip
_WORD_VALUES = {word: n for n, words in enumerate(_NUMBER_WORDS) for word in words.split()}
_NUMBER = re.compile(
    r"""
    (?: (?<![\w)\]%.-]) - )?              # A dash that joins two things, as in 1-100, is no sign.
    (?: (?<!\d) (?<!\d\.) [0-9]{1,300} (?:\.[0-9]+)? | (?<![\w.)\]!?]) \.[0-9]+ )
    (?: e[-+][0-9]{2,3} )?                # Python prints 0.00001 as 1e-05.
    (?! \.?\d )                           # 1.2.3 is no number.
    """,
    re.VERBOSE,
)


class ExpectedReply(NamedTuple):
    """This is what a game should say at one turn of a dialogue."""

    secret: str
    dialogue: Dialogue
    turn: int
    value: Any


def words(text: str, *wanted: str) -> list[str]:
    """Return each wanted word that occurs in the text as a whole word, in order. Ignore case."""
    pattern, spelt = _word_pattern(wanted)
    return [spelt.get(re.sub(r"[\W_]+", " ", word.lower()), word) for word in pattern.findall(text)]


@lru_cache(maxsize=256)
def _word_pattern(wanted: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    choices = "|".join(re.escape(word).replace(r"\ ", r"[\W_]+") for word in wanted)
    pattern = re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])", re.IGNORECASE)
    return pattern, {word.lower(): word for word in wanted}


def numbers(text: str, in_words: bool = False) -> list[float]:
    """Return the numbers in a text, with their signs. One without a decimal point is an `int`.

    "3rd" is 3, and with `in_words` so is "third".
    """
    spelt = _NUMBER.findall(text.replace("−", "-"))
    found = [int(one) if one.lstrip("-").isdecimal() else float(one) for one in spelt]
    if in_words:
        found += [_WORD_VALUES[word] for word in words(text, *_WORD_VALUES)]
    return found


def without_pointing_dashes(text: str) -> str:
    """Remove the dash of "Attempts:-3", where no number can be negative."""
    return text.replace(":-", ": ")


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def mask(text: str) -> str:
    """Replace each number with "#", so that a message looks the same at every turn."""
    return re.sub(r"\d+", "#", text)


def read_replies(
    replies: Sequence[str], expected: Sequence[Any], label: str, parsers: Sequence[Parser]
) -> list[Any]:
    """Return what each reply says, using the way of reading that comes closest to `expected`.

    If every reply has a line with the label, only those are read, so a debugging print is ignored.
    """
    best: list[Any] = [None] * len(replies)

    def merit(reading: list[Any]) -> tuple[int, int]:
        right = sum(got == wanted for got, wanted in zip(reading, expected, strict=True))
        return right, sum(got is not None for got in reading)

    for ways in (_labelled_parts(replies, label), _unlabelled_parts(replies)):
        for texts in ways:
            for parse in parsers:
                reading = [None if text is None else parse(text) for text in texts]
                best = max(best, reading, key=merit)
                if best == list(expected):
                    return best
        if merit(best)[1] == len(replies):
            break
    return best


def _labelled_parts(replies: Sequence[str], label: str) -> Iterator[list[str | None]]:
    """Yield each way of picking from every reply the text that follows a label such as "Hint:"."""
    pattern = _label_pattern(label)
    found = [[reply[match.end() :] for match in pattern.finditer(reply)] for reply in replies]
    for which in (0, -1):
        yield [rests[which].partition("\n")[0] if rests else None for rests in found]
    for which in (0, -1):  # The label may be on a line of its own, above the value.
        if not any(rests[which].partition("\n")[0].strip() for rests in found if rests):
            yield [rests[which] if rests else None for rests in found]
    yield [" ".join(rest.partition("\n")[0] for rest in rests) or None for rests in found]


def _unlabelled_parts(replies: Sequence[str]) -> Iterator[list[str | None]]:
    """Yield the lines that differ between replies, then whole replies, then single lines."""
    split = [lines(reply) for reply in replies]
    counts = [Counter(map(mask, reply)) for reply in split]
    constant = {line for line, n in counts[0].items() if all(other[line] == n for other in counts)}
    yield ["\n".join(line for line in reply if mask(line) not in constant) for reply in split]
    yield list(replies)
    for position in (0, 1, 2, -1, -2, -3):
        yield [reply[position] if -len(reply) <= position < len(reply) else None for reply in split]


def check_replies(
    turns: Sequence[ExpectedReply],
    label: str,
    parsers: Sequence[Parser],
    spell: Callable[[Any], str],
    doubtful: Sequence[Parser] = (),
) -> None:
    """Fail the rule at the first reply that does not say what is expected.

    A person decides if the replies seem to be in the student's own words, or if they are all right
    when one of the `doubtful` parsers reads them.
    """
    texts, expected = [t.dialogue.reply(t.turn) for t in turns], [t.value for t in turns]
    read = read_replies(texts, expected, label, parsers)
    wrong = [(got, turn) for got, turn in zip(read, turns, strict=True) if got != turn.value]
    if not wrong:
        return
    got, (secret, dialogue, turn, wanted) = wrong[0]
    rows = reply_rows(secret, got, wanted, label, spell)
    reason = f"The check looked for a line that starts with `{label}:`, and found none."
    if words(dialogue.reply(turn), label) or got is not None:
        reason = "The marked reply is not the right one."
    trait, pairs = "", [(said, turn.value) for said, turn in wrong]
    if all(said is None for said, _ in pairs):
        trait = f"prints no `{label}:` line"
        if len(pairs) < len(turns):
            first, *others = {spell(right) for _, right in pairs}
            trait += " after some guesses" if others else f" where it should be {first}"
    is_unread = got is None or any(parse("") == got for parse in parsers)
    by_wording = is_unread and _has_own_wording(texts, expected, wanted)
    if doubtful and read_replies(texts, expected, label, doubtful) == expected:
        by_wording, read = True, []
        reason = f"The check cannot tell what this reply means. It looked for a `{label}:` line."
    is_wrong = labelled_lines(dialogue.reply(turn), label)
    dialogue.fail(turn, reason, read or None, rows, by_wording, trait, is_wrong=is_wrong)


def labelled_lines(reply: str, label: str) -> Callable[[str], object]:
    """Return a test for the lines of a reply that have the label. If none has it, all pass."""
    has_label = _label_pattern(label).search
    return has_label if has_label(reply) else bool


def _label_pattern(label: str) -> re.Pattern[str]:
    return re.compile(rf"\b{re.escape(label)}[*_]*[ \t]*:", re.IGNORECASE)


def reply_rows(
    secret: str, got: Any, wanted: Any, label: str, spell: Callable[[Any], str]
) -> list[tuple[str, str]]:
    """Return the rows that put the reply as it was read beside the right one."""
    said = (
        f"no {label.lower()} that the check can read" if got is None else f"{label}: {spell(got)}"
    )
    return [("secret", secret), ("got", said), ("expected", f"{label}: {spell(wanted)}")]


def _has_own_wording(replies: Sequence[str], expected: Sequence[Any], wanted: Any) -> bool:
    """Return whether some line is in every reply that should say `wanted`, and in no other."""
    said = [(set(lines(mask(r))), e == wanted) for r, e in zip(replies, expected, strict=True)]
    shared = set.intersection(*(found for found, should in said if should))
    return bool(shared.difference(*(found for found, should in said if not should)))
