"""Answer a student's prediction, in Markdown. The answer shows only after a real attempt."""

import re

from guesskit.course.lessons.predictions import Prediction, is_number, values_in
from guesskit.reports.markup import printable

_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_BOLD = re.compile(r"(?<![\w*])\*\*(\S.*?)\*\*")
_TRUTHS = {"true", "false"}


def reply_to(prediction: Prediction, typed: str) -> str:
    values = _values(prediction, typed)
    if not values:
        return f"No prediction yet. Type {prediction.form} between the quotes, and run this again."
    if not _is_an_attempt(prediction, values):
        between = ", with spaces between them" * (len(prediction.answer) > 1)
        return f"This needs {prediction.form}{between}. You typed {_as_code(values)}. Try again."
    answer = _spelt(prediction, prediction.answer)
    if _comparable(prediction, values) == _comparable(prediction, prediction.answer):
        verdict = f"**✓ Right:** {answer}"
    else:
        verdict = f"**✗ Not quite.** You said {_as_code(values)}. The answer is {answer}"
    return f"{verdict}\n\n{prediction.why}".strip()


def as_text(reply: str) -> str:
    return _BOLD.sub(r"\1", reply)


def as_quotation(reply: str) -> str:
    """So that it stands out from the lesson's own text."""
    return "\n".join(f"> {line}" for line in reply.split("\n"))


def _values(prediction: Prediction, typed: str) -> list[str]:
    """A choice may be typed as its letter, or in its own words."""
    values = values_in(typed)
    if prediction.choices:
        for letter, choice in zip(prediction.letters, prediction.choices, strict=True):
            if values and values_in(typed.lower()) in ([letter.lower()], values_in(choice.lower())):
                return [letter]
    if len(values) > len(prediction.answer):
        return values_in(_THOUSANDS.sub("", typed))
    return values


def _is_an_attempt(prediction: Prediction, values: list[str]) -> bool:
    """A slip in the form of an answer must not use the question up."""
    if len(values) != len(prediction.answer) and not prediction.any_order:
        return False
    if prediction.choices:
        return values[0] in prediction.letters
    if all(value.lower() in _TRUTHS for value in prediction.answer):
        return all(value.lower() in _TRUTHS for value in values)
    return all(map(is_number, values)) or not all(map(is_number, prediction.answer))


def _comparable(prediction: Prediction, values: list[str]) -> list[str]:
    plain = [str(float(value)) if is_number(value) else value.lower() for value in values]
    return sorted(set(plain) - {"and"}) if prediction.any_order else plain


def _spelt(prediction: Prediction, values: list[str]) -> str:
    if prediction.choices:
        return f"{_as_code(values)}: {prediction.choices[prediction.letters.index(values[0])]}"
    return _as_code(values)


def _as_code(values: list[str]) -> str:
    return f"`{printable(' '.join(values))[:200]}`"
