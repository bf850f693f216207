"""Turn a lesson's notebook into a script that runs from top to bottom and never waits."""

import ast
import base64
import html
import re
import textwrap
from pathlib import PurePosixPath

from guesskit._util import parsing
from guesskit.course.locate import PACK_FOLDER
from guesskit.program.syntax import parse_cell
from guesskit.student.documents import MARK, TEXT_MARK, DocumentCell

_WIDTH = 98
_OPENING = """\
This lesson was written as a notebook. In a script, it works like this:

- A cell starts at each `%%` mark. VS Code, Spyder and PyCharm can run one cell alone.
- In any other editor, "run the cell" means: save, and run `python {name}`
- There is no kernel to restart, and there are no buttons. Ctrl-C stops a game or an endless loop.
- To see the checks each time you save, keep this running: `guesskit check --watch`
- Type each prediction into its `predict` line before you run the code that it asks about.
- For a hint, run `guesskit hint NAME` in a terminal, with the exercise's name.
- If you hand in your work, hand in this file. With a personal link: `guesskit submit {name}`"""
_TO_PLAY = "# To play, delete the # and its space below. Put them back afterwards."
_PICTURE = re.compile(r"!\[([^\n]*?)\]\(data:image/(\w+)[\w+]*;base64,([\w+/=]+)\)")
_FOLDED = re.compile(r"<details>\s*<summary>(.*?)</summary>(.*?)</details>", re.DOTALL)
_RETURN_NOTHING = {"print", "display", "help", "seed", "shuffle", "append", "extend", "insert"}
_RETURN_NOTHING |= {"remove", "add", "update", "sort", "reverse", "clear", "show"}


def script_name(notebook: str) -> str:
    return str(PurePosixPath(notebook).with_suffix(".py"))


def as_script(notebook: str, cells: list[DocumentCell]) -> tuple[str, dict[str, bytes]]:
    """Convert a lesson's cells to a script. Return its text, and its picture files by path."""
    name = script_name(notebook)
    pictures: dict[str, bytes] = {}
    answers: list[str] = []

    def picture(match: re.Match[str]) -> str:
        path = f"{PACK_FOLDER}/pictures/{name[:-3]}_{len(pictures) + 1}.{match[2]}"
        pictures[path] = base64.b64decode(match[3])
        return textwrap.fill(f"Picture: {match[1]}", _WIDTH) + f"\n(Open {path} to see it.)"

    def folded(match: re.Match[str]) -> str:
        # A comment cannot be folded, and an answer in plain sight would spoil its question.
        answers.append(f"Answer {len(answers) + 1}. {match[2].strip()}")
        summary = html.unescape(re.sub(r"</?code>", "`", match[1]))
        return f"[{summary} -> Answer {len(answers)}, at the end of this file]"

    nodes = [node for cell in cells if cell.is_code for node in parse_cell(cell.source)[0]]
    parts = [_comment(_OPENING.format(name=name))]
    for cell in cells:
        if cell.is_code:
            parts.append(f"{MARK}\n{_runnable(cell.source, nodes)}\n")
        else:
            text = _FOLDED.sub(folded, _PICTURE.sub(picture, cell.source))
            parts.append(_comment(re.sub(r"(?<=\w)\.ipynb\b", ".py", text)))
    if answers:
        parts.append(_comment("\n\n".join(["## Answers", *answers])))
    return "\n".join(parts), pictures


def _comment(text: str) -> str:
    """Return a text cell as a script has it: a `# %%` line, then the text as comments."""
    lines = re.sub(r"\n{3,}", "\n\n", text.strip()).split("\n")
    return "".join([f"{TEXT_MARK}\n", *(f"# {line}".rstrip() + "\n" for line in lines)])


def _runnable(code: str, lesson: list[ast.stmt]) -> str:
    """Adapt a code cell for a script: print its last line's value, and comment out its games."""
    try:
        body = parsing.parse(code).body
    except SyntaxError:  # It has IPython's syntax, or an error that is there to be studied.
        return textwrap.indent(code, "# ")
    lines = code.split("\n")
    for node in reversed(body):
        if not isinstance(node, ast.Expr) or node.col_offset:
            continue
        span = slice(node.lineno - 1, node.end_lineno)
        text = ast.get_source_segment(code, node) or ""
        rest = "\n".join(lines[span]).removeprefix(text)
        if _callee(node).startswith("play_") and _callee(node) in _imported_tools(lesson):
            lines[span] = [_TO_PLAY, textwrap.indent(_typed_game(node, text) + rest, "# ")]
        elif node is body[-1] and _has_value(node, lesson) and not rest.startswith(";"):
            lines[span] = [f"print({text}){rest}"]
    return "\n".join(lines)


def _typed_game(node: ast.Expr, text: str) -> str:
    """Return a game's call with `typed=True` added, since its board would need a notebook."""
    call = node.value
    assert isinstance(call, ast.Call)
    if _callee(node) == "play_my" or any(word.arg == "typed" for word in call.keywords):
        return text
    typed = ast.keyword("typed", ast.Constant(True))
    return ast.unparse(ast.Call(call.func, call.args, [*call.keywords, typed]))


def _has_value(node: ast.Expr, lesson: list[ast.stmt]) -> bool:
    """Tell whether an expression probably has a value that a notebook would show."""
    name = _callee(node)
    for function in lesson:
        if isinstance(function, ast.FunctionDef) and function.name == name:
            return any(isinstance(n, ast.Return) and n.value for n in ast.walk(function))
    return name not in _RETURN_NOTHING | _imported_tools(lesson)


def _imported_tools(lesson: list[ast.stmt]) -> set[str]:
    """Return the names that a lesson imports from guesskit, other than a stage's given code."""
    return {
        alias.asname or alias.name
        for node in lesson
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("guesskit")
        if not (node.module or "").startswith("guesskit.given")
        for alias in node.names
    }


def _callee(node: ast.Expr) -> str:
    match node.value:
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name)):
            return name
    return ""
