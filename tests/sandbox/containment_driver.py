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

from guesskit.checking.connection import Lost
from guesskit.checking.remote import InChild, Setup
from guesskit.program.cells import Cell
from guesskit.program.program import Slice, read_program
from guesskit.sandbox import libc, seccomp
from guesskit.sandbox.guards import unguarded
from guesskit.sandbox.processes import Processes

LIMITS = {"call_seconds": 5, "rule_seconds": 10, "memory_mb": 1024, "output_kb": 100}
# The system call that each feature begins with: on x86_64, and on aarch64.
FEATURES = {"namespaces": (272, 97), "landlock": (444, 444)}


def take_away(features):
    """From here on, the kernel answers as one without these features does."""
    machine = os.uname().machine
    rules = {FEATURES[name][machine == "aarch64"]: seccomp.fail(errno.ENOSYS) for name in features}
    libc.call("prctl", 38, 1, 0, 0, 0)  # PR_SET_NO_NEW_PRIVS
    seccomp.enforce(seccomp.assemble(machine, rules, seccomp.ALLOW))


def guarded(processes, code, limits):
    """How the code ends in a child: "ok", the name of its error, or the kind of stop."""
    program = read_program([Cell(0, f"exec({code!r})")])
    setup = Setup(program, "guesskit.given.stage", compile("", "<given>", "exec"))
    limits = LIMITS | limits
    needed = Slice(program.statements, frozenset())
    with closing(InChild(processes, setup, "f", needed, limits)) as line:
        try:
            line.request({"op": "describe", "name": "f", "limits": limits})
        except Lost as lost:
            return lost.problem["kind"]
        return next((p.get("type", p["kind"]) for p in line.load_problems.values()), "ok")


def plain(code):
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8")
    return run.stderr or ("ok" if run.returncode == 0 else f"status {run.returncode}")


def main(fork, lacks, private):
    if lacks:
        take_away(lacks)
    with closing(Processes(fork, map(Path, private))) as processes:
        for line in sys.stdin:
            how, code, limits = json.loads(line)
            if how == "guarded":
                answer = guarded(processes, code, limits)
            else:
                answer = plain(code) if how == "plain" else unguarded()
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
