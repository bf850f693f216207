"""Tell an untouched starter from real work, by its compiled code: a kernel has nothing else."""

import dis
from types import CodeType

_DOES_NOTHING = {"RESUME", "NOP", "POP_TOP", "LOAD_CONST", "RETURN_CONST", "RETURN_VALUE"}
_ONLY_RAISES = _DOES_NOTHING | {"LOAD_GLOBAL", "PUSH_NULL", "PRECALL", "CALL", "RAISE_VARARGS"}
_LONGEST_BLANK = 64  # bytes of bytecode


def is_blank(code: CodeType) -> bool:
    """Whether a function holds only a docstring, `...`, `pass` or `raise NotImplementedError`."""
    if len(code.co_code) > _LONGEST_BLANK:
        return False
    steps = list(dis.get_instructions(code))
    done = {step.opname for step in steps}
    if "RAISE_VARARGS" in done:
        return code.co_names == ("NotImplementedError",) and done <= _ONLY_RAISES
    constants = [step.argval for step in steps if "CONST" in step.opname]
    return done <= _DOES_NOTHING and all(value in (None, ...) for value in constants)
