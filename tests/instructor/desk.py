"""Run an instructor's commands on the small course in `weeks`."""

from commands import adjust, undo
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.export_grades import export_grades
from guesskit.instructor.grade_class import grade, regrade
from guesskit.instructor.history import history
from guesskit.instructor.reporting import rewrite_reports
from instructor import weeks
from instructor.weeks import cells, saved


class Desk:
    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        self.set_course()

    def set_course(self, settings=weeks.LATE, **options):
        options = {"weeks": 4, "settings": settings} | options
        self.course = weeks.write_course(self.folder / "course", **options)

    def grade(self, files, roster=None, name="submissions.zip", roster_name="r.csv", **options):
        """Grade these files as a download, and then delete the download."""
        path = saved(self.folder / name, files)
        roster = roster and saved(self.folder / roster_name, roster)
        run = grade(self.course, path, self.out, roster=roster, **options)
        path.unlink()
        return run

    def regrade(self):
        return regrade(self.course, self.out)

    def adjust(self, student, by=None, why="", **wish):
        return adjust(self.out, student, Adjustment(**wish), by=by, why=why)

    def undo(self, stored):
        undo(self.out, stored.number)

    def history(self, student, **options):
        return "\n".join(history(self.out, student, **options))

    def scores(self, week=1):
        """Return a week's scores by name or id. A held score is given as its reasons' codes."""
        return {
            r.name or r.student: " ".join(d.code for d in r.doubts) if r.provisional else r.score
            for r in rewrite_reports(self.out).results
            if (r.stage or r.meant_for) == f"week{week}"
        }

    def term(self):
        return {
            row.person.name or row.person.key: row for row in rewrite_reports(self.out).term.rows
        }

    def export(self, system, book, week=1, name="book.csv", **options):
        stages = week and [f"week{week}"]
        path = saved(self.folder / name, book)
        return export_grades(system, self.out, path, stages=stages, total=not week, **options)[1]

    def uploaded(self, *arguments, **options):
        return cells(self.export(*arguments, **options))
