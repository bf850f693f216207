"""Make a guesskit course and its hand-ins from one question of the Refactory data.

    python benchmarks/repairs/course.py DATA.zip QUESTION OUT

DATA.zip is `data.zip` from github.com/githubhuyang/refactory (Hu and others, ASE 2019). It holds
real students' work, so keep OUT out of the repository.
"""

import argparse
import ast
import random
import zipfile
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

QUESTIONS = (1, 2, 3, 4, 5)
STAGE = "question"
CALL_SECONDS = 0.1


@dataclass(frozen=True)
class Question:
    """One question of the data. Submissions are keyed by their names, such as `wrong_1_001`."""

    number: int
    statement: str
    given: str  # code that the data runs before each submission
    reference: str
    tests: list[tuple[str, str]]  # Each has a call and its answer, both as Python source.
    right: dict[str, str]
    wrong: dict[str, str]

    def program(self, code: str) -> str:
        """Return the file that a student hands in: the given code, and then their own."""
        return f"{self.given}\n\n\n{code}" if self.given else code

    def sample(self, size: int) -> "Question":
        """Return the question with at most `size` right and `size` wrong submissions."""

        def draw(work: dict[str, str]) -> dict[str, str]:
            names = sorted(work)
            random.Random(self.number).shuffle(names)
            return {name: work[name] for name in sorted(names[:size])}

        return replace(self, right=draw(self.right), wrong=draw(self.wrong))


def read_question(data: Path, number: int) -> Question:
    """Read one question. Its folder `fail` is left out, as it is in the published figures."""
    if not zipfile.is_zipfile(data):
        raise SystemExit(f"{data} is not a zip file. Give the path of Refactory's data.zip.")
    with zipfile.ZipFile(data) as archive:
        root = f"data/question_{number}/"

        def texts(prefix: str) -> dict[str, str]:
            names = [name for name in archive.namelist() if name.startswith(root + prefix)]
            return {
                Path(name).stem: archive.read(name).decode().replace("\r\n", "\n")
                for name in sorted(names)
                if not name.endswith("/")
            }

        if not texts("code/reference/"):
            raise SystemExit(f"{data} has no {root}code/reference/. Is it Refactory's data.zip?")
        tests = zip(texts("ans/input").values(), texts("ans/output").values(), strict=True)
        return Question(
            number,
            texts("description.txt")["description"].strip(),
            texts("code/global.py").get("global", "").strip(),
            texts("code/reference/")["reference"].strip() + "\n",
            [(call.strip(), answer.strip()) for call, answer in tests],
            texts("code/correct/"),
            texts("code/wrong/"),
        )


def list_exercises(question: Question) -> list[dict]:
    """Return an exercise for each function of the reference. The last may use the others."""
    tree = ast.parse(question.reference)
    names = [node.name for node in tree.body if isinstance(node, ast.FunctionDef)]
    return [
        {"name": name, "points": 1}
        | ({"uses": names[:place]} if 0 < place == len(names) - 1 else {})
        for place, name in enumerate(names)
    ]


def checks_text(question: Question) -> str:
    """Return a checks.py with one rule for each function, which has the data's own cases."""
    calls = [ast.parse(call, mode="eval").body for call, _ in question.tests]
    parts = [f"from guesskit.checks import exercise\n\n{question.given}".strip()]
    for name in (exercise["name"] for exercise in list_exercises(question)):
        cases = [ast.unparse(ast.Tuple(call.args)) for call in calls if call.func.id == name]
        rows = "".join(f"        {case},\n" for case in cases)
        parts.append(
            f'@exercise("{name}")\ndef test_{name}(student):\n'
            f'    """It returns the right answers."""\n'
            f"    student.{name}.agrees([\n{rows}    ])"
        )
    return "\n\n\n".join(parts) + "\n"


def write_course(question: Question, folder: Path) -> None:
    """Write a course with one stage, in which students hand in `question.py`."""
    exercises = list_exercises(question)
    title = f"Question {question.number}"
    stage = {"name": STAGE, "title": title, "file": f"{STAGE}.py", "exercises": exercises}
    limits = {"call_seconds": CALL_SECONDS}
    settings = {"format": 1, "title": title, "seed": 1, "limits": limits, "stages": [stage]}
    cells = [question.given, *(f'{{{{ starter("{e["name"]}") }}}}' for e in exercises)]
    blocks = "".join(f"\n```python\n{cell}\n```\n" for cell in cells if cell)
    files = {
        "course.yaml": yaml.safe_dump(settings, sort_keys=False),
        f"reference_solution/{STAGE}.py": question.program(question.reference),
        f"assignments/{STAGE}/lesson.md": f"# {title}\n\n{question.statement}\n{blocks}",
        f"assignments/{STAGE}/checks.py": checks_text(question),
    }
    write_files(folder, files)


def write_hand_ins(question: Question, folder: Path) -> None:
    """Write a folder for each submission. Its name in the data becomes the student's id."""
    work = question.right | question.wrong
    write_files(folder, {f"{name}/{STAGE}.py": question.program(work[name]) for name in work})


def write_files(folder: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the path of data.zip")
    parser.add_argument("question", type=int, choices=QUESTIONS)
    parser.add_argument("out", type=Path, help="the folder for course/ and hand_ins/")
    parser.add_argument("--sample", type=int, metavar="N", help="only N right and N wrong ones")
    options = parser.parse_args()
    question = read_question(options.data, options.question)
    if options.sample:
        question = question.sample(options.sample)
    write_course(question, options.out / "course")
    write_hand_ins(question, options.out / "hand_ins")
    print(f"Wrote {len(question.right)} right and {len(question.wrong)} wrong hand-ins.")


if __name__ == "__main__":
    main()
