"""Reword the messages that the app shares with the commands, so that no page mentions a flag."""

import re

# If a message gives advice about one of these flags, the page shows this sentence instead.
_CONTROLS = {
    "--cap": "Choose in the form how to fit the scores to the column.",
    "--column": "Type its title in the box for the column.",
    "--encoding": "If that is wrong, type the file’s encoding in its box.",
    "--give-to": "If it is another student’s, press Give to.",
    "--late-days": "Press Late days to say how late it is.",
    "--nobody-late": "If none of it is late, press Nobody is late on the first page.",
    "--not-uploaded": "If you did not upload it, tick the box that says so.",
    "--scale": "Choose in the form how to fit the scores to the column.",
    "--score": "Press Score to set a score.",
    "--uncontained": "Only the person who starts the app can allow that.",
    "--undo": "Change or remove that score first.",
    "--withdraw": "Press Withdraw to take work out.",
}
_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
_COMMAND = re.compile(r"`(--|guesskit |(adjust|audit|export|grade|pull|push|regrade) )")
_CODE = re.compile(r"`[^`]*`")
_SENTENCE = re.compile(r"(?s)(?:`[^`]*`|.)+?(?:(?<=[.?])\s+|$)")


def without_flags(message: str) -> str:
    """Reword one of guesskit's own messages for a page. Quoted student code is not changed.

    The first sentence gives the cause, so it only loses the flag. A later sentence that mentions a
    flag is advice for a terminal, and is replaced or left out.
    """
    message = message.replace(" with `guesskit adjust`", "")
    if not _flags_in(message):
        return message
    cause, *rest = _SENTENCE.findall(message)
    kept = [sentence for sentence in rest if not _flags_in(sentence)]
    if _flags_in(cause):
        cause = re.sub(rf",? with {_FLAG.pattern}", "", cause)
        cause = _FLAG.sub(lambda flag: flag[0][2:].replace("-", " "), cause)
    advice = (_CONTROLS[flag] for flag in _flags_in(message) if flag in _CONTROLS)
    return " ".join(sentence.strip() for sentence in (cause, *kept, *dict.fromkeys(advice)))


def _flags_in(text: str) -> list[str]:
    return _FLAG.findall(_CODE.sub(lambda code: code[0] if _COMMAND.match(code[0]) else "", text))
