"""Provide each stage's rules and given code, as in `from guesskit.given.solver import score_guess`.

The submodules are made on import, from the student pack nearest to the running script or notebook.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

from guesskit.course.given import load_given, module_name
from guesskit.course.pack import nearest_pack


class _StageImporter:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(f"{__name__}."):
            return None
        pack = nearest_pack()
        for stage in pack.settings.stages:
            if module_name(stage) == name:
                return ModuleSpec(name, self, loader_state=(pack, stage))  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return load_given(*spec.loader_state)

    def exec_module(self, module: ModuleType) -> None:
        """Do nothing, because `create_module` has already run the module's code."""


sys.meta_path.append(_StageImporter())
