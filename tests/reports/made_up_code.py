"""Made-up students' code: independent solutions, and copies in several disguises."""

import ast
import json
import random
import re
from functools import cache
from pathlib import Path

import jinja2

from guesskit.intake.readers import read_work
from guesskit.program.cells import Cell
from guesskit.similarity.find import find_similar

WRITTEN = Path(__file__).parents[1] / "hand_ins/from_the_rules"


@cache
def _template():
    jinja = jinja2.Environment(trim_blocks=True, undefined=jinja2.Undefined)
    return jinja.from_string(
        Path(__file__).with_name("solutions.py.jinja").read_text(encoding="utf-8")
    )


def independent(stage, seed):
    """A solution drawn from beginners' usual ways, with no regard for any other."""
    chance = random.Random(f"{stage} {seed}")

    def pick(*ways):
        return chance.choices(ways, [1 / rank for rank in range(1, len(ways) + 1)])[0]

    def mixed(*lines):
        return pick(lines, chance.sample(lines, len(lines)))

    return _template().render(stage=stage, pick=pick, mixed=mixed)


def written():
    """For each stage, the programs that a model wrote from the rules, each as one script."""
    stages = {}
    for label in json.loads((WRITTEN / "labels.json").read_bytes()):
        paths = [p for p in (WRITTEN / label["id"]).rglob("*") if p.suffix in (".py", ".ipynb")]
        works = [read_work(p.name, p.read_bytes()) for p in sorted(paths) if p.stat().st_size]
        code = "\n".join(cell.source for work in works for cell in work.cells if cell.is_code)
        stages.setdefault(label["stage"], {})[label["id"]] = re.sub(r"(?m)^[%!].*", "", code)
    return stages


def disguised(code, seed=0, reorder=True):
    """With new names, messages, comments and layout, and the functions in another order."""
    chance = random.Random(seed)
    tree = ast.parse(code)
    nodes = list(ast.walk(tree))
    own = {n.arg for n in nodes if isinstance(n, ast.arg)}
    own |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    names = {name: f"v{number}_{seed}" for number, name in enumerate(sorted(own))}
    for node in nodes:
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
        elif isinstance(node, ast.arg):
            node.arg = names[node.arg]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and " " in node.value:
            node.value = f"other words {seed} "
    if reorder:
        chance.shuffle(tree.body)
    lines = ast.unparse(tree).replace("    ", "  ").split("\n")
    return "\n".join(line + chance.choice(["", "", "  # my own idea\n"]) for line in lines)


def edited(code, seed=0, reorder=True):
    """Disguised, with `x += 1` spelt out, and an idle statement before about one line in ten."""
    chance = random.Random(seed)
    code, lines = disguised(code, seed, reorder), []
    for line in re.sub(r"(\w+) ([-+])= 1", r"\1 = \1 \2 1", code).split("\n"):
        if (start := re.match(r"( +)(?!el)\w", line)) and chance.random() < 0.1:
            lines.append(f"{start[1]}spare = {chance.randrange(100)}")
        lines.append(line)
    return "\n".join(lines)


def with_game_of(code, own):
    """One's own solution, but for the game."""
    kept = [n for n in ast.parse(own).body if not n.name.endswith("game")]
    taken = [n for n in ast.parse(code).body if n.name.endswith("game")]
    return ast.unparse(ast.Module(kept + taken, []))


def longest_part(code):
    """A program's longest function, class or top-level code, and the rest of its definitions."""
    body = ast.parse(code).body
    definitions = [[node] for node in body if hasattr(node, "name")]
    parts = [*definitions, [node for node in body if not hasattr(node, "name")]]
    longest = max(parts, key=lambda part: sum(1 for node in part for _ in ast.walk(node)))
    rest = [node for part in definitions if part is not longest for node in part]
    return ast.unparse(ast.Module(longest, [])), ast.unparse(ast.Module(rest, []))


def similar_in(course, stage, codes):
    """The pairs among these students, each of whom hands in one script."""
    submissions = [(student, stage) for student in codes]
    return find_similar(course, submissions, lambda student, _: [Cell(0, codes[student])])
