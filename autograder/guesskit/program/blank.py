"""Tell an untouched starter from real work, by its compiled code: a kernel has nothing else."""

import dis
from types import CodeType

_DOES_NOTHING = {"RESUME", "NOP", "POP_TOP", "LOAD_CONST", "RETURN_CONST", "RETURN_VALUE"}
_LONGEST_BLANK = 64  # bytes of bytecode


def is_blank(code: CodeType) -> bool:
    """Whether a function holds only a docstring, `...`, `pass` or `raise NotImplementedError`."""
    if len(code.co_code) > _LONGEST_BLANK:
        return False
    if code.co_names == ("NotImplementedError",):
        return True
    return all(
        step.opname in _DOES_NOTHING and (step.argval in (None, ...) or "CONST" not in step.opname)
        for step in dis.get_instructions(code)
    )
