"""Hide students' names and ids wherever a page's text has them: in files' names and code too."""

import html
import re
from collections.abc import Iterable
from itertools import chain

from guesskit.gradebook.students import Person

_TAG = re.compile(r"(<[^>]*>)")
_SHORTEST_PART, _SHORTEST_ID = 3, 4  # shorter ones are too often something else
_MASK = "▒▒▒"


def veiled(page: str, people: Iterable[Person], paths: Iterable[str] = ()) -> str:
    """`page` is our own HTML, in which every < of a user's is escaped."""
    any_case, exact = set(paths), set()
    for person in people:
        ids = [person.key, *person.ids.values(), *chain(*person.aliases.values())]
        ids += [text.partition("@")[0] for text in ids]
        any_case |= {person.name, *person.team_names.values()}
        any_case |= {text for text in ids if len(text) >= _SHORTEST_ID}
        exact |= {p for p in re.split(r"[\s,]+", person.name) if len(p) >= _SHORTEST_PART}
    words = [(text, "(?i:{})") for text in any_case if text] + [(text, "{}") for text in exact]
    if not words:
        return page
    longest_first = sorted(words, key=lambda word: -len(word[0]))
    choices = "|".join(form.format(re.escape(html.escape(text))) for text, form in longest_first)
    pattern = re.compile(rf"(?<![^\W_])(?<!&)(?:{choices})(?![^\W_])")
    parts = _TAG.split(page)
    parts[::2] = [pattern.sub(_MASK, text) for text in parts[::2]]
    return "".join(parts)
