"""Write the cell that asks a student to predict a result, and keep its answer for the pack."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit._util.words import join_names
from guesskit.course.model import IDENTIFIER, Course, unknown_name
from guesskit.course.pack import PREDICTIONS_FILE, read_json


@dataclass(frozen=True)
class Prediction:
    answer: list[str]  # These are the values to type. For a choice, it is the right one's letter.
    choices: list[str]
    any_order: bool
    why: str  # This explanation, in Markdown, is shown with the answer.

    @property
    def letters(self) -> list[str]:
        return list(ascii_uppercase[: len(self.choices)])

    @property
    def form(self) -> str:
        """Describe what to type, such as "2 numbers", without giving the answer away."""
        if self.choices:
            return join_names(self.letters, "or")
        noun = "number" if all(map(is_number, self.answer)) else "answer"
        if self.any_order:
            return f"your {noun}s"
        return f"{len(self.answer)} {noun}s" if self.answer[1:] else f"one {noun}"


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text))


def values_in(text: str) -> list[str]:
    """Split an answer into its values, dropping quotes, brackets, commas and full stops."""
    words = re.findall(r"""[^\s,;'"\u2018\u2019“”`()\[\]]+""", text)
    return [value for word in words if (value := word.rstrip("."))]


def prediction_field(found: dict[str, Prediction]) -> Callable[..., str]:
    """Return the function `prediction` for a lesson's template. Each call adds to `found`."""

    def prediction(
        name: str,
        answer: Any,
        choices: Sequence[str] = (),
        any_order: bool = False,
        caller: Callable[[], str] = str,  # Jinja passes the body of a `call` block this way.
    ) -> str:
        if name in found or not re.match(IDENTIFIER, name):
            raise ValueError(f"a prediction needs a one-word name of its own, unlike {name!r}")
        if choices and (not 2 <= len(choices) <= 26 or list(choices).count(answer) != 1):
            raise ValueError(f"the answer {answer!r} must be exactly one of 2 to 26 choices")
        values = [ascii_uppercase[choices.index(answer)]] if choices else values_in(str(answer))
        if not values:
            raise ValueError(f"nobody could type the answer {answer!r}. Give choices")
        found[name] = new = Prediction(values, list(map(str, choices)), any_order, caller().strip())
        listing = "".join(f"- **{a}.** {b}\n" for a, b in zip(new.letters, choices, strict=True))
        cell = f'predict("{name}", "")  # Type {new.form} between the empty quotes.'
        return f"{listing}\n```python\n{cell}\n```\n"

    return prediction


def load_prediction(pack: Course, name: str) -> Prediction:
    known: dict[str, Any] = {}
    for stage in pack.settings.stages:
        if (path := pack.stage_file(stage, PREDICTIONS_FILE)).is_file():
            known |= read_json(path, predictions=dict)["predictions"]
    if not known:
        fix = "Use the course_pack that came with this lesson."
        raise GuesskitError(f"{pack.folder} has no predictions. {fix}")
    if name not in known:
        missing = unknown_name("prediction", name, list(known)).partition(" Choose from")[0]
        raise GuesskitError(f"{missing} Keep its name, and type in the second pair of quotes.")
    return Prediction(**known[name])
