"""What students get of a checks.py."""

import ast
from pathlib import Path

from guesskit.course import source
from guesskit.program.names import names_of


def public_checks(path: Path) -> str:
    """It has no hidden checks, no comments, and nothing that only hidden checks use."""
    tree = source.parse(path)
    checks = [f for name, f in source.functions(tree).items() if name.startswith("test")]
    hidden: list[ast.stmt] = [check for check in checks if source.decorator(check, "hidden")]
    kept = [node for node in tree.body if node not in hidden]
    uses = {node: _used_by(node) for node in tree.body}

    def is_only_for_hidden(node: ast.stmt) -> bool:
        if not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign | ast.AnnAssign):
            return False
        names = names_of(node).binds
        users = [other for other in tree.body if other is not node and names & uses[other]]
        return bool(users) and all(user in hidden for user in users)

    while unused := list(filter(is_only_for_hidden, kept)):
        hidden += unused
        kept = [node for node in kept if node not in unused]
    return ast.unparse(ast.Module(kept, [])) + "\n"


def _used_by(node: ast.stmt) -> set[str]:
    names = names_of(node)
    fixtures = {argument.arg for argument in ast.walk(node) if isinstance(argument, ast.arg)}
    return fixtures.union(names.reads, *(function.names.reads for function in names.functions))
