"""Run `python -m guesskit` or `python -m nbgrader` without waiting for its imports each time.

A server imports the program once, and forks for each command. So a command still has a process of
its own, with its own folder, environment, streams and exit status.
"""

import atexit
import gc
import json
import os
import runpy
import subprocess
import sys
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path

_PRELOADED = {
    "guesskit": ["guesskit.cli.app", "guesskit.instructor.grade_class", "guesskit.student.check"],
    "nbgrader": ["nbgrader.apps.nbgraderapp"],
}
_STREAMS = ("stdin", "stdout", "stderr")
_FIRST_ENVIRONMENT = dict(os.environ)


def run_module(program, *arguments, cwd=None, env=None, input="", **options):
    """Run `python -m program` as `subprocess.run` would, with its output captured as text.

    A new Python starts if there are further `options`, or if Python's own settings have changed.
    """
    arguments, env = list(map(str, arguments)), dict(os.environ if env is None else env)
    command = [sys.executable, "-m", program, *arguments]
    is_usual = not options and _python_settings(env) == _python_settings(_FIRST_ENVIRONMENT)
    if not (is_usual and program in _PRELOADED and sys.platform == "linux"):
        options |= {"cwd": cwd, "env": env, "input": input}
        return subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    server = _start_server(program)
    with tempfile.TemporaryDirectory() as folder:
        stdin, *outputs = (Path(folder, name) for name in _STREAMS)
        stdin.write_text(input, encoding="utf-8")
        request = [arguments, str(Path(cwd or ".").resolve()), env, folder]
        print(json.dumps(request), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        printed = [path.read_text(encoding="utf-8") for path in outputs]
    return subprocess.CompletedProcess(command, status, *printed)


def _python_settings(env):
    """Return the variables that Python reads as it starts, which a fork cannot change."""
    return {name: env[name] for name in env if name.startswith(("PYTHON", "LANG", "LC_", "TMP"))}


@cache
def _start_server(program):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    server = subprocess.Popen([sys.executable, __file__, program], env=_FIRST_ENVIRONMENT, **pipes)
    atexit.register(server.communicate)
    return server


def _serve(program):
    """Fork for each line of input, and print the fork's exit status."""
    del sys.path[0]  # This is the folder of the tests.
    for name in _PRELOADED[program]:
        import_module(name)
    gc.freeze()
    while line := sys.stdin.readline():
        if not (child := os.fork()):
            return _become(program, *json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
    return None


def _become(program, arguments, cwd, env, folder):
    for descriptor, name in enumerate(_STREAMS):
        with Path(folder, name).open("ab" if descriptor else "rb") as file:
            os.dup2(file.fileno(), descriptor)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    sys.path.insert(0, cwd)
    sys.argv[1:] = arguments
    runpy.run_module(program, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _serve(sys.argv[1])
