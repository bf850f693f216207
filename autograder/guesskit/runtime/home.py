"""Which running code is the student's: the program's own, and the modules in its folder."""

import os
import sys
from typing import Any

Namespace = dict[str, Any]


class Home:
    def __init__(self, namespace: Namespace, folder: str = "") -> None:
        self.namespace, self.folder = namespace, folder
        self.scripts: list[Namespace] = []  # what `%run` has run
        self._modules: dict[str, Namespace] = {}
        self._modules_seen = 0

    def owns(self, names: Namespace) -> bool:
        """Whether these are the global names of a piece of the student's code."""
        if names is self.namespace:
            return True
        name, file = names.get("__name__"), names.get("__file__")
        if not (self.folder and type(name) is str and type(file) is str):
            return False
        if not (self.scripts or file.startswith(self.folder)):
            return False
        # A library is no module of the student's, even if its environment lies in the folder.
        top = self.folder + os.sep + name.partition(".")[0]
        is_module = file.startswith((f"{top}.py", top + os.sep)) and not name.startswith("guesskit")
        return is_module or any(names is script for script in self.scripts)

    def modules(self) -> dict[str, Namespace]:
        if self.folder and self._modules_seen != len(sys.modules):
            self._modules_seen = len(sys.modules)
            loaded = ((n, getattr(m, "__dict__", {})) for n, m in list(sys.modules.items()))
            self._modules = {n: v for n, v in loaded if v is not self.namespace and self.owns(v)}
        return self._modules

    def namespaces(self) -> list[Namespace]:
        return [self.namespace, *self.scripts, *self.modules().values()]

    def owns_type_of(self, value: object) -> bool:
        module = type(value).__module__
        is_own = module == "__main__" or module in self.modules()
        return is_own and type(getattr(value, "__dict__", 0)) is dict

    def forget_modules(self) -> None:
        for name in self.modules():
            sys.modules.pop(name, None)
        self._modules, self._modules_seen = {}, 0
        self.scripts.clear()
