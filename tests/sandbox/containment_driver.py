"""A small checking process for the containment tests. Each line of input is a piece of code.

It runs as a script in a Python of its own, as any user, on a kernel that may lack some features.
"""

import errno
import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from guesskit.checking.backends.child_process import LoadedProgram, ProcessSetup
from guesskit.checking.backends.connection import ProcessLost
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.runtime import encoding
from guesskit.runtime.protocol import CallBatch, RunLimits
from guesskit.sandbox import libc
from guesskit.sandbox.guards import allow_uncontained, missing_guard_names
from guesskit.sandbox.launcher import Launcher
from guesskit.sandbox.linux import seccomp

LIMITS = {"call_seconds": 5, "rule_seconds": 10, "memory_mb": 1024, "output_kb": 100}
# The system call that each feature begins with: on x86_64, and on aarch64.
FEATURES = {"namespaces": (272, 97), "landlock": (444, 444), "seccomp": (157, 167)}


def take_away(features):
    """From here on, the kernel answers as one without these features does."""
    machine = os.uname().machine
    rules = {FEATURES[name][machine == "aarch64"]: seccomp.fail(errno.ENOSYS) for name in features}
    if "seccomp" in features:  # one of the many uses of its system call
        number = FEATURES["seccomp"][machine == "aarch64"]
        rules[number] = seccomp._when(0, (22,), seccomp.fail(errno.EINVAL), seccomp.ALLOW)
    libc.call("prctl", 38, 1, 0, 0, 0)  # PR_SET_NO_NEW_PRIVS
    seccomp.enforce(seccomp.assemble(machine, rules, seccomp.ALLOW))


def load_program(processes, code, limits, given=""):
    module = "guesskit.given.stage", compile(given, "<given>", "exec")
    setup = ProcessSetup(processes, *module, RunLimits(**LIMITS | limits), {}, [], set(), {}, {})
    return LoadedProgram(setup, read_program([Cell(0, code)]), forks=True)


def call(program, child, name="f"):
    """The outcome of calling a function without arguments."""
    request = CallBatch(name, encoding.marshalled([[]]), 0, limits=program.setup.limits)
    return program.exchange(child, request).outcomes[0]


def guarded(processes, code, limits, in_a_call=False):
    """How the code ends in a child: "ok", the name of its error, or the kind of stop."""
    program = load_program(
        processes, f"{'f = lambda: ' * in_a_call}exec({code!r}, globals())", limits
    )
    child = program.take_process()
    try:
        problems = (
            [call(program, child).problem] if in_a_call else program.loaded().problems.values()
        )
    except ProcessLost as lost:
        problems = [lost.problem]
    child.end()
    return next((p.type or p.kind for p in problems if p), "ok")


def plain(code):
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8")
    return run.stderr or ("ok" if run.returncode == 0 else f"status {run.returncode}")


def main(fork, lacks, private, in_a_call):
    if lacks:
        take_away(lacks)
    with allow_uncontained(), closing(Launcher(fork, map(Path, private))) as processes:
        for line in sys.stdin:
            how, code, limits = json.loads(line)
            if how == "guarded":
                answer = guarded(processes, code, limits, in_a_call)
            else:
                answer = plain(code) if how == "plain" else missing_guard_names()
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
