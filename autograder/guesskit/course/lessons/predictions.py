"""Write the cell that asks a student to predict a result, and reply to what they type in it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit._util.words import join_names
from guesskit.course.model import IDENTIFIER, Course, unknown_name
from guesskit.course.pack import PREDICTIONS_FILE, read_json

_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_TRUTHS = {"true", "false"}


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
        noun = "number" if all(map(_is_number, self.answer)) else "answer"
        if self.any_order:
            return f"your {noun}s"
        return f"{len(self.answer)} {noun}s" if self.answer[1:] else f"one {noun}"


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text))


def _split(text: str) -> list[str]:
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
        values = [ascii_uppercase[choices.index(answer)]] if choices else _split(str(answer))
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


def reply_to(prediction: Prediction, typed: str) -> str:
    """Return the Markdown that tells a student whether what they typed is right, and why."""
    values = _typed_values(prediction, typed)
    if not values:
        return f"No prediction yet. Type {prediction.form} between the quotes, and run this again."
    if not _is_an_attempt(prediction, values):
        between = ", with spaces between them" if len(prediction.answer) > 1 else ""
        return f"This needs {prediction.form}{between}. You typed {_as_code(values)}. Try again."
    answer = _as_code(prediction.answer)
    if prediction.choices:
        answer += f": {prediction.choices[prediction.letters.index(prediction.answer[0])]}"
    if _comparable(prediction, values) == _comparable(prediction, prediction.answer):
        verdict = f"**✓ Right:** {answer}"
    else:
        verdict = f"**✗ Not quite.** You said {_as_code(values)}. The answer is {answer}"
    return f"{verdict}\n\n{prediction.why}".strip()


def _typed_values(prediction: Prediction, typed: str) -> list[str]:
    """Return the values that a student typed. A choice typed in words becomes its letter."""
    values = _split(typed)
    if prediction.choices:
        for letter, choice in zip(prediction.letters, prediction.choices, strict=True):
            if values and _split(typed.lower()) in ([letter.lower()], _split(choice.lower())):
                return [letter]
    if len(values) > len(prediction.answer):
        return _split(_THOUSANDS.sub("", typed))
    return values


def _is_an_attempt(prediction: Prediction, values: list[str]) -> bool:
    """Tell whether the values have the answer's form, so that a typo does not reveal it."""
    if len(values) != len(prediction.answer) and not prediction.any_order:
        return False
    if prediction.choices:
        return values[0] in prediction.letters
    if all(value.lower() in _TRUTHS for value in prediction.answer):
        return all(value.lower() in _TRUTHS for value in values)
    return all(map(_is_number, values)) or not all(map(_is_number, prediction.answer))


def _comparable(prediction: Prediction, values: list[str]) -> list[str]:
    """Return values in a form that ignores case, number format and, if allowed, order."""
    plain = [str(float(value)) if _is_number(value) else value.lower() for value in values]
    return sorted(set(plain) - {"and"}) if prediction.any_order else plain


def _as_code(values: list[str]) -> str:
    return f"`{' '.join(values)[:200]}`"
