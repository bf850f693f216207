"""List the systems whose files can be graded. Lower layers get this list as an argument."""

from guesskit.gradebook.lms import FeedbackFormat, Lms
from guesskit.integrations.blackboard import BLACKBOARD
from guesskit.integrations.canvas import CANVAS
from guesskit.integrations.d2l import D2L
from guesskit.integrations.github import GITHUB
from guesskit.integrations.gradescope.submissions_zip import EXPORT
from guesskit.integrations.moodle import MOODLE
from guesskit.integrations.nbgrader.submitted import FEEDBACK, SUBMITTED

# They are tried in this order. Canvas is last, because its file names often fit by chance.
LMSS = (GITHUB, MOODLE, BLACKBOARD, D2L, CANVAS)
LAYOUTS = (EXPORT, *(lms.layout for lms in LMSS), SUBMITTED)


def lms_named(name: str) -> Lms | None:
    return next((lms for lms in LMSS if lms.name == name), None)


def feedback_format(system: str) -> FeedbackFormat:
    formats = {SUBMITTED.name: FEEDBACK} | {lms.name: lms.feedback for lms in LMSS}
    return formats.get(system) or FeedbackFormat()
