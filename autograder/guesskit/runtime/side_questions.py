"""Questions that a game may ask which are no part of it, each as a pattern with its answer."""

SideQuestion = tuple[str, str]

_NO_ENTRY = (
    r"(?!.*(?:\btype\b|score|\bor\b|\(\s*press|enter (?:a|your|the)\b|guess\W+(?:and|then)))"
)
SIDE_QUESTIONS: list[SideQuestion] = [
    (rf"(?i)^{_NO_ENTRY}.*\b(?:press|hit|tap)\b.{{0,12}}\b(?:enter|return|any key)\b", ""),
    (r"(?i)\bready\b.*\by(?:es)?\s*/\s*no?\b", "y"),
    (r"(?i)play again|another (?:game|round)|\by(?:es)?\s*(?:/|or)\s*no?\b", "n"),
]
ASKS_NAME: SideQuestion = (r"(?i)\b(?:nick|user|sur)?name\b", "Robin")
