"""Read a YAML file and remember where each value stands, so that errors can name the line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from guesskit._util.errors import GuesskitError, error_at
from guesskit.course.source import read_text

KeyPath = Sequence[str | int]  # These keys and indexes lead from the top of a file to one value.


class YamlFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)(read_text(path))
            self._root: yaml.Node | None = loader.get_single_node()
            self._refuse_repeated_keys(self._root, set())
            self.data: Any = loader.construct_document(self._root) if self._root else None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else None
            fix = "Check the indentation (spaces, never tabs), colons and quotes."
            raise error_at(path, line, f"this is not valid YAML: {error.problem}. {fix}") from None
        except (yaml.YAMLError, ValueError) as error:
            raise error_at(path, None, f"this is not valid YAML: {error}") from None

    def error(self, place: KeyPath, message: str) -> GuesskitError:
        """Return an error at the line of the value at `place`, or of its nearest parent."""
        node, line = self._root, 1
        for step in place:
            found = []
            if isinstance(node, yaml.MappingNode):
                found = [(key, value) for key, value in node.value if key.value == str(step)]
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                found = [(item, item) for item in node.value[step : step + 1]]
            if not found:
                break
            line, node = found[0][0].start_mark.line + 1, found[0][1]
        return error_at(self.path, line, message)

    def _refuse_repeated_keys(self, node: yaml.Node | None, seen: set[int]) -> None:
        if id(node) in seen:
            return
        seen.add(id(node))
        children = node.value if isinstance(node, yaml.SequenceNode) else []
        if isinstance(node, yaml.MappingNode):
            keys = [key.value for key, _ in node.value]
            for index, (key, _) in enumerate(node.value):
                if key.value in keys[:index]:
                    message = f"`{key.value}` is set twice. Remove one of the two."
                    raise error_at(self.path, key.start_mark.line + 1, message)
            children = [value for _, value in node.value]
        for child in children:
            self._refuse_repeated_keys(child, seen)
