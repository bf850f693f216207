"""Mask students' names and ids in all the text of a page, also in file names, code and answers."""

import html
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import chain

from guesskit.gradebook.storage.records import Person

_TAG = re.compile(r"(<[^>]*>)")
_WORD = re.compile(r"[^\W_]+")
# Unicode normalization leaves letters such as ø and ł as they are, so the plain letter is read from
# the character's Unicode name.
_LATIN_LETTER = re.compile(r"LATIN SMALL \w+ (?:DOTLESS )?(\w\w?)(?: WITH .*)?")
_SHORTEST_NAME, _SHORTEST_ID = 3, 4  # A shorter one is too often something else.
_MASK = "▒▒▒"
_APP_WORDS = {"student", "mark", "next", "score", "page"}  # They stay, even as somebody's name.


def name_words(people: Iterable[Person], shortest: int = _SHORTEST_NAME) -> frozenset[str]:
    """Return the words in these people's names, in lower case and without accents."""
    words = (word for person in people for word in _WORD.findall(fold(person.name)))
    return frozenset(word for word in words if len(word) >= shortest and not word.isdecimal())


def anonymize(page: str, class_names: frozenset[str], shown: list[Person], paths: list[str]) -> str:
    """Mask the names, ids, teams and file `paths` of the students who are `shown` on a page.

    Any word among `class_names` is masked too, unless it begins with a small letter. The `page`
    must be guesskit's own HTML, in which every < that a user typed is escaped.
    """
    secrets = set(paths).union(*map(_identifiers, shown))
    choices = "|".join(re.escape(text) for text in sorted(secrets, key=len, reverse=True) if text)
    secret = re.compile(rf"(?i)(?<![^\W_])(?:{choices or '(?!)'})(?![^\W_])")
    names = (class_names | name_words(shown, shortest=2)) - _APP_WORDS

    def mask(text: str) -> str:
        text = secret.sub(_MASK, html.unescape(text))
        text = _WORD.sub(lambda word: _MASK if is_name(word[0]) else word[0], text)
        return html.escape(text, quote=False)

    def is_name(word: str) -> bool:
        return not word[0].islower() and fold(word) in names

    parts = _TAG.split(page)
    parts[::2] = map(mask, parts[::2])
    return "".join(parts)


def is_named_in(text: str, person: Person) -> bool:
    """Return whether a text, which must be in lower case, has a person's name, id or team."""
    return any(one.lower() in text for one in _identifiers(person))


def _identifiers(person: Person) -> set[str]:
    ids = [person.key, *person.ids.values(), *chain(*person.aliases.values())]
    ids += [text.partition("@")[0] for text in ids]
    long_ids = (text for text in ids if len(text) >= _SHORTEST_ID)
    return {person.name, *person.team_names.values(), *long_ids} - {""}


def fold(text: str) -> str:
    """Return a text in lower case, and without accents or strokes: Łódź becomes lodz."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(map(_plain_letter, letters))


@cache
def _plain_letter(letter: str) -> str:
    if unicodedata.combining(letter):
        return ""
    latin = _LATIN_LETTER.fullmatch(unicodedata.name(letter, ""))
    return latin[1].lower() if latin else letter
