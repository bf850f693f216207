"""Tell an untouched starter from real work.

This reads a function's compiled code, because its source may not exist. A sandbox has no source
for a hand-in's cells, and a kernel has none for a function made by `exec` or under `%%time`.
"""

import dis
from functools import lru_cache
from types import CodeType, FunctionType

_LONGEST_BLANK = 64  # No blank function compiles to more bytes, so most need no closer look.

# A blank function compiles to these operations alone.
_PASSING = {"RESUME", "NOP", "POP_TOP", "LOAD_CONST", "RETURN_CONST", "RETURN_VALUE"}
_RAISING = _PASSING | {"LOAD_GLOBAL", "PUSH_NULL", "PRECALL", "CALL", "RAISE_VARARGS"}


@lru_cache(maxsize=1024)
def is_blank(code: CodeType) -> bool:
    """Return whether a function has only a docstring, `...`, `pass` or a `NotImplementedError`."""
    if len(code.co_code) > _LONGEST_BLANK:
        return False
    steps = list(dis.get_instructions(code))
    operations = {step.opname for step in steps}
    if "RAISE_VARARGS" in operations:
        return code.co_names == ("NotImplementedError",) and operations <= _RAISING
    constants = [step.argval for step in steps if step.opcode in dis.hasconst]
    return operations <= _PASSING and all(value in (None, ...) for value in constants)


def is_blank_class(kind: object) -> bool:
    """Return whether a class has nothing but a docstring and blank methods."""
    members = [
        getattr(member, "fget", None) or getattr(member, "__func__", member)
        for name, member in getattr(kind, "__dict__", {}).items()
        if not name.startswith("__") or callable(member) or name == "__dataclass_fields__"
    ]
    return all(
        is_blank(member.__code__) if isinstance(member, FunctionType) else member in (None, {})
        for member in members
        if getattr(member, "__module__", None) not in ("dataclasses", "builtins")
    )
