"""Find what a game told the player, in the student's own wording, and judge those replies.

There are many ways to lay a reply out, so many ways of reading are tried. A game passes when one
and the same way reads every one of its replies right, which a wrong game cannot do by luck.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from guesskit.checking.api.dialogue import Dialogue

Parser = Callable[[str], Any]  # a value found in a text, or None

_NUMBER_WORDS = [
    "zero", "one first", "two second twice", "three third", "four fourth", "five fifth",
    "six sixth", "seven seventh", "eight eighth", "nine ninth", "ten tenth",
]  # fmt: skip
_WORD_VALUES = {word: n for n, words in enumerate(_NUMBER_WORDS) for word in words.split()}

Turn = tuple[str, Dialogue, int, Any]  # the secret, the game, the turn, and the right reply


def words(text: str, *wanted: str) -> list[str]:
    """Those of the wanted words that stand whole in the text, in any letter case, in order."""
    pattern, spelt = _any_of(wanted)
    return [spelt.get(re.sub(r"[\W_]+", " ", word.lower()), word) for word in pattern.findall(text)]


@lru_cache(maxsize=256)
def _any_of(wanted: tuple[str, ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    choices = "|".join(re.escape(word).replace(r"\ ", r"[\W_]+") for word in wanted)
    pattern = re.compile(rf"(?<![^\W_])(?:{choices})(?![^\W_])", re.IGNORECASE)
    return pattern, {word.lower(): word for word in wanted}


def numbers(text: str, in_words: bool = False) -> list[int]:
    """The whole numbers in a text. "3rd" is 3."""
    found = [
        int(n) for n in re.findall(r"(?<![\d.])[0-9]{1,9}(?!\d|\.\d)|(?<=\D\.)[0-9]{1,9}", text)
    ]
    if in_words:
        found += [_WORD_VALUES[word] for word in words(text, *_WORD_VALUES)]
    return found


def shape(line: str) -> str:
    """A line without what changes from turn to turn."""
    return re.sub(r"\d+", "#", line.strip())


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def read_replies(
    replies: Sequence[str], expected: Sequence[Any], label: str, parsers: Sequence[Parser]
) -> list[Any]:
    """What each reply says, by the way of reading that comes closest to what is expected.

    Where the replies have labelled lines, only those are read, so a tracing print changes nothing.
    """
    best: list[Any] = [None] * len(replies)

    def merit(reading: list[Any]) -> tuple[int, int]:
        right = sum(got == wanted for got, wanted in zip(reading, expected, strict=True))
        return right, sum(got is not None for got in reading)

    for views in (_labelled_views(replies, label), _plain_views(replies)):
        for texts in views:
            for parse in parsers:
                reading = [None if text is None else parse(text) for text in texts]
                best = max(best, reading, key=merit)
                if best == list(expected):
                    return best
        if merit(best)[1] == len(replies):
            break
    return best


def _has_own_words(replies: Sequence[str], expected: Sequence[Any], wanted: Any) -> bool:
    """Whether some line is in every reply that should say this, and in no other."""
    said = [
        (set(map(shape, lines(r))), e == wanted) for r, e in zip(replies, expected, strict=True)
    ]
    own = set.intersection(*(found for found, is_it in said if is_it))
    return bool(own.difference(*(found for found, is_it in said if not is_it)))


def _labelled_views(replies: Sequence[str], label: str) -> Iterator[list[str | None]]:
    pattern = re.compile(rf"\b{re.escape(label)}[*_]*[ \t]*:", re.IGNORECASE)
    found = [[reply[match.end() :] for match in pattern.finditer(reply)] for reply in replies]
    for which in (0, -1):
        yield [rests[which].partition("\n")[0] if rests else None for rests in found]
    for which in (0, -1):  # the label may stand above what it labels
        if not any(rests[which].partition("\n")[0].strip() for rests in found if rests):
            yield [rests[which] if rests else None for rests in found]
    yield [" ".join(rest.partition("\n")[0] for rest in rests) or None for rests in found]


def _plain_views(replies: Sequence[str]) -> Iterator[list[str | None]]:
    counts = [Counter(map(shape, lines(reply))) for reply in replies]
    legend = {line for line, n in counts[0].items() if all(other[line] == n for other in counts)}
    varying = [[line for line in lines(reply) if shape(line) not in legend] for reply in replies]
    yield ["\n".join(kept) for kept in varying]
    yield list(replies)
    every = [lines(reply) for reply in replies]
    for position in (0, 1, 2, -1, -2, -3):
        yield [kept[position] if -len(kept) <= position < len(kept) else None for kept in every]


def must_say(
    turns: Sequence[Turn],
    label: str,
    parsers: Sequence[Parser],
    spell: Callable[[Any], str],
) -> None:
    texts = [dialogue.reply(turn) for _, dialogue, turn, _ in turns]
    expected = [turn[3] for turn in turns]
    read = read_replies(texts, expected, label, parsers)
    for (secret, dialogue, turn, wanted), got in zip(turns, read, strict=True):
        if got != wanted:
            rows = [("secret", secret), ("expected", f"{label}: {spell(wanted)}")]
            reason = f"The check looked for a line that starts with `{label}:`, and found none."
            if words(dialogue.reply(turn), label) or got is not None:
                rows.insert(1, ("read", "nothing" if got is None else f"{label}: {spell(got)}"))
                reason = "The marked reply is not the right one."
            wrong = [pair for pair in zip(read, expected, strict=True) if pair[0] != pair[1]]
            dialogue.fail(
                turn,
                reason,
                read,
                rows,
                by_wording=got is None and _has_own_words(texts, expected, wanted),
                trait=_silence(wrong, len(read), label, spell),
                compared=_comparable(wrong, spell),
            )


def _comparable(wrong: list[tuple[Any, Any]], spell: Callable[[Any], str]) -> list[tuple[Any, Any]]:
    """How a parser holds a reply is nothing that the student did."""
    if any(got is None for got, _ in wrong):
        return []
    if all(isinstance(got, str) == isinstance(wanted, str) for got, wanted in wrong):
        return wrong
    return [(spell(got), spell(wanted)) for got, wanted in wrong]


def _silence(
    wrong: list[tuple[Any, Any]], turns: int, label: str, spell: Callable[[Any], str]
) -> str:
    """The trait of a game whose wrong replies are all missing."""
    if any(got is not None for got, _ in wrong):
        return ""
    wanted = {spell(expected) for _, expected in wrong}
    when = f" where it should be {min(wanted)}" if len(wanted) == 1 else " after some guesses"
    return f"prints no `{label}:` line" + when * (len(wrong) < turns)
