"""Play a week on the Canvas stand-in, with the small course in `weeks` and a made-up class."""

import io
from contextlib import redirect_stdout
from unittest.mock import patch

from guesskit.integrations.online import commands
from instructor import weeks
from instructor.desk import Desk
from integrations.online.canvas_stand_in import TOKEN

ANA, BO, CY, DI, ED = range(101, 106)
NAMES = {ANA: "Ana Sample", BO: "Bo Example", CY: "Cy Madeup", DI: "Di Specimen", ED: "Ed Dummy"}
LAB = 42  # Canvas's id for the course's `week1`


class Week(Desk):
    """The instructor's folder, and a Canvas course that has the assignment `Week 1`."""

    def __init__(self, folder, canvas):
        super().__init__(folder)
        self.canvas, self.token, self.status = canvas, TOKEN, None
        canvas.add_assignment(LAB, "Week 1", weeks.due(1))

    def hand_in(self, student, level, days_late=0, assignment=LAB, week=1):
        """Hand in work that earns twice its level, and enrol the student if they are new."""
        if student not in self.canvas.state.students:
            self.enrol(student)
        time = weeks.handed_in(week, days_late)
        self.canvas.hand_in(assignment, student, time, {"work.py": weeks.work(week, level)})

    def enrol(self, *students, **options):
        for student in students:
            self.canvas.enrol(student, NAMES[student], **options)

    def pull(self, *answers, **options):
        options = {"address": self.canvas.address, "course_folder": self.course.folder} | options
        return self._run(commands.pull, answers, options)

    def push(self, *answers, **options):
        return self._run(commands.push, answers, {"yes": not answers} | options)

    def _run(self, command, answers, options):
        """Run a command with these typed answers, and return what it printed."""
        with (
            patch.dict("os.environ", GUESSKIT_TOKEN=self.token),
            patch("sys.stdin", io.StringIO("".join(f"{answer}\n" for answer in answers))),
            redirect_stdout(printed := io.StringIO()),
        ):
            self.status = command(self.out, **options)
        return printed.getvalue()

    def points(self, week=1):
        """Return our scores by first name. A held one is given as its reasons' codes."""
        found = self.scores(week).items()
        return {name.rpartition(", ")[2].partition(" ")[0]: score for name, score in found}
