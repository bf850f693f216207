"""A lesson's predictions: the cell that asks for one, and the answers that the pack keeps."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from string import ascii_uppercase
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.course.model import IDENTIFIER, Course, unknown_name
from guesskit.course.pack import read_versioned

PREDICTIONS_FORMAT = 1
PREDICTIONS_FILE = "predictions.json"


@dataclass(frozen=True)
class Prediction:
    answer: list[str]  # the values to type; of a choice, its letter
    choices: list[str]
    any_order: bool
    why: str  # Markdown

    @property
    def letters(self) -> list[str]:
        return list(ascii_uppercase[: len(self.choices)])

    @property
    def form(self) -> str:
        """What to type, without giving the answer away."""
        if self.choices:
            return f"{', '.join(self.letters[:-1])} or {self.letters[-1]}"
        noun = "number" if all(map(is_number, self.answer)) else "answer"
        if self.any_order:
            return f"your {noun}s"
        return f"{len(self.answer)} {noun}s" if self.answer[1:] else f"one {noun}"


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text))


def values_in(text: str) -> list[str]:
    """Without the quotes, brackets and commas that a student may or may not type."""
    return [
        value
        for word in re.findall(r"""[^\s,;'"\u2018\u2019“”`()\[\]]+""", text)
        if (value := word.rstrip("."))
    ]


def prediction_field(found: dict[str, Prediction]) -> Callable[..., str]:
    """`prediction` in a lesson's template. Each one that it meets is added to `found`."""

    def prediction(
        name: str,
        answer: object,
        choices: Sequence[str] = (),
        any_order: bool = False,
        caller: Callable[[], str] = str,
    ) -> str:
        if name in found or not re.match(IDENTIFIER, name):
            raise ValueError(f"a prediction needs a one-word name of its own, unlike {name!r}")
        values = _answer_values(answer, choices)
        found[name] = made = Prediction(
            values, list(map(str, choices)), any_order, caller().strip()
        )
        listing = "".join(f"- **{a}.** {b}\n" for a, b in zip(made.letters, choices, strict=True))
        cell = f'predict("{name}", "")  # Type {made.form} between the empty quotes.'
        return f"{listing}\n```python\n{cell}\n```\n"

    return prediction


def _answer_values(answer: object, choices: Sequence[str]) -> list[str]:
    if not choices:
        if not (values := values_in(str(answer))):
            raise ValueError(f"nobody could type the answer {answer!r}. Give choices")
        return values
    if not 2 <= len(choices) <= len(ascii_uppercase) or list(choices).count(answer) != 1:  # type: ignore[arg-type]
        raise ValueError(f"the answer {answer!r} must be exactly one of 2 to 26 choices")
    return [ascii_uppercase[choices.index(answer)]]


def predictions_json(found: dict[str, Prediction]) -> str:
    predictions = {name: asdict(prediction) for name, prediction in found.items()}
    data = {"format": PREDICTIONS_FORMAT, "predictions": predictions}
    return json.dumps(data, indent=1, ensure_ascii=False) + "\n"


def load_prediction(pack: Course, name: str) -> Prediction:
    known: dict[str, Any] = {}
    for stage in pack.settings.stages:
        if (path := pack.stage_file(stage, PREDICTIONS_FILE)).is_file():
            known |= read_versioned(path, PREDICTIONS_FORMAT, predictions=dict)["predictions"]
    if not known:
        raise GuesskitError(
            f"{pack.folder} has no predictions. Use the course_pack that came with this lesson."
        )
    if name not in known:
        missing = unknown_name("prediction", name, list(known)).partition(" Choose from")[0]
        raise GuesskitError(f"{missing} Keep its name, and type in the second pair of quotes.")
    return Prediction(**known[name])
