"""What the kit gives to each stage: `from guesskit.given.solver import score_guess`.

The submodules are made on import, from the student pack nearest to the running script or notebook.
"""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from guesskit.course.given import load_given, module_name
from guesskit.course.locate import pack_folder
from guesskit.course.pack import load_pack


class _StageImporter:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not name.startswith(f"{__name__}."):
            return None
        script = getattr(sys.modules.get("__main__"), "__file__", None)
        pack = load_pack(pack_folder(*([Path(script).parent] if script else []), Path.cwd()))
        for stage in pack.settings.stages:
            if module_name(stage) == name:
                return ModuleSpec(name, self, loader_state=(pack, stage))  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return load_given(*spec.loader_state)

    def exec_module(self, module: ModuleType) -> None:
        """`create_module` has run it already."""


sys.meta_path.append(_StageImporter())
