"""Reply to a student's prediction. The right answer is shown only after a real attempt."""

import re

from guesskit.course.lessons.predictions import Prediction, is_number, values_in
from guesskit.reports.markup import printable

_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_BOLD = re.compile(r"(?<![\w*])\*\*(\S.*?)\*\*")
_TRUTHS = {"true", "false"}


def reply_to(prediction: Prediction, typed: str) -> str:
    """Return the Markdown that tells a student whether what they typed is right, and why."""
    values = _values(prediction, typed)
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


def as_text(reply: str) -> str:
    return _BOLD.sub(r"\1", reply)


def as_quotation(reply: str) -> str:
    """Return a reply as a Markdown quotation, so that it stands out from the lesson's text."""
    return "\n".join(f"> {line}" for line in reply.split("\n"))


def _values(prediction: Prediction, typed: str) -> list[str]:
    """Return the values that a student typed. A choice typed in words becomes its letter."""
    values = values_in(typed)
    if prediction.choices:
        for letter, choice in zip(prediction.letters, prediction.choices, strict=True):
            if values and values_in(typed.lower()) in ([letter.lower()], values_in(choice.lower())):
                return [letter]
    if len(values) > len(prediction.answer):
        return values_in(_THOUSANDS.sub("", typed))
    return values


def _is_an_attempt(prediction: Prediction, values: list[str]) -> bool:
    """Tell whether the values have the answer's form, so that a typo does not reveal it."""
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


def _as_code(values: list[str]) -> str:
    return f"`{printable(' '.join(values))[:200]}`"
