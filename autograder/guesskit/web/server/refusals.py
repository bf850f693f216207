"""Define the refusals that a student may be shown, and the limits on the size of a hand-in."""

import logging

from flask import request
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from guesskit.intake.limits import MB

MOST_BYTES, MOST_FILES = 20 * MB, 200  # in one hand-in
TOO_LARGE = (
    f"A hand-in may have at most {MOST_BYTES // MB} MB. "
    "Clearing a notebook's outputs makes it smaller."
)
TOO_MANY = f"A hand-in may have at most {MOST_FILES} files."
BAD_LINK = (
    "This link is not valid. Check that you have copied all of it. If you have, it may have been "
    "replaced: ask your instructor for yours."
)


class Refusal(Exception):
    """Something that a student asked for is refused. The message is for that student."""

    def __init__(self, message: str, status: int = 400, wait: int = 0) -> None:
        super().__init__(message)
        self.status, self.wait = status, wait  # `wait` is the number of seconds until it may work.


def as_refusal(error: Exception) -> Refusal:
    """Return what a student may be told of an error. Other messages may quote the course."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestEntityTooLarge):
        if (request.max_content_length or 0) < MOST_BYTES:
            return Refusal("That is more text than this form can take.", 413)
        return Refusal(TOO_LARGE if (request.content_length or 0) > MOST_BYTES else TOO_MANY, 413)
    if isinstance(error, HTTPException):
        return Refusal(f"{error.name}. {error.description}", error.code or 400)
    logging.error("A student's request for %s failed.", request.endpoint, exc_info=error)
    return Refusal("The server has a problem. Try again, and then tell your instructor.", 503)
