"""Hide students' names and ids wherever a page's text has them: in files' names and code too."""

import html
import re
import unicodedata
from collections.abc import Iterable
from itertools import chain

from guesskit.gradebook.students import Person

_TAG = re.compile(r"(<[^>]*>)")
_WORD = re.compile(r"[^\W_]+")
_SHORTEST_PART, _SHORTEST_ID = 3, 4  # shorter ones are too often something else
_MASK = "▒▒▒"
_OURS = frozenset({"student", "mark", "next", "score", "page"})  # the app's own words


def name_words(people: Iterable[Person], shortest: int = _SHORTEST_PART) -> frozenset[str]:
    words = (word for person in people for word in _WORD.findall(_plain(person.name)))
    return frozenset(word for word in words if len(word) >= shortest and not word.isdecimal())


def veiled(page: str, everyones: frozenset[str], own: list[Person], paths: Iterable[str]) -> str:
    """`page` is our own HTML, in which every < of a user's is escaped.

    A classmate's name is known by its capital letter. The `own` students' ids are hidden too.
    """
    exact = {*paths, *chain(*(person.team_names.values() for person in own))}
    for person in own:
        ids = [person.key, *person.ids.values(), *chain(*person.aliases.values())]
        ids += [text.partition("@")[0] for text in ids]
        exact |= {person.name, *(text for text in ids if len(text) >= _SHORTEST_ID)}
    choices = [re.escape(html.escape(text)) for text in sorted(exact, key=len)[::-1] if text]
    pattern = re.compile(rf"(?i)(?<![^\W_])(?<!&)(?:{'|'.join(choices) or '(?!)'})(?![^\W_])")
    theirs = name_words(own, shortest=2)

    def word(match: re.Match[str]) -> str:
        plain = _plain(match[0])
        is_name = plain in theirs or plain in everyones
        return _MASK if is_name and not match[0][0].islower() and plain not in _OURS else match[0]

    parts = _TAG.split(page)
    parts[::2] = [_WORD.sub(word, pattern.sub(_MASK, text)) for text in parts[::2]]
    return "".join(parts)


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
