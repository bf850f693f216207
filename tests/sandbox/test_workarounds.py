"""Ordinary code behaves in the sandbox as it does outside."""

import subprocess
import sys
from contextlib import closing

import pytest

from commands import run
from guesskit.sandbox.launcher import Launcher
from sandbox.containment_driver import guarded
from sandbox.small_course import scores, write

CONFINE = """
import sys
from guesskit.sandbox.linux import confinement, landlock
real = landlock.version()
landlock.version = lambda: min(real, {version})
limits = dict(memory_mb=1024, call_seconds=5, rule_seconds=5)
confinement.LinuxConfinement(sys.argv[1], []).confine(limits)
"""
MOVES = """
import os, shutil
from pathlib import Path

def lay_out():
    for path in Path().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name in ('a.txt', 'b.txt', 'folder/deep/c.txt', 'to/taken.txt', 'to/full/d.txt'):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)
    Path('to/empty').mkdir()

def by_descriptor(source, target):
    os.rename(source, target.encode(), dst_dir_fd=os.open('.', os.O_RDONLY))

movers = [os.rename, os.replace, os.renames, shutil.move, shutil.copy2, by_descriptor]
movers += [lambda a, b: Path(a).rename(b), lambda a, b: Path(a).replace(Path(b))]
movers += [lambda a, b: shutil.copytree(a, b, dirs_exist_ok=True) if 'new' not in b else 0]
targets = 'to/new to/taken.txt to/empty to/full to/no/new b.txt/new folder/deep/new new'.split()
for move in movers:
    for source in ('a.txt', 'folder', 'folder/deep/c.txt', 'missing'):
        for target in targets:
            lay_out()
            try:
                outcome = move(source, target)
            except OSError as error:
                outcome = type(error), error.filename, error.filename2
            found = sorted((str(p), p.is_file() and p.read_text()) for p in Path().rglob('*'))
            os.write(1, f'{movers.index(move)} {source} {target} {outcome} {found}\\n'.encode())
"""


def output(code, folder):
    folder.mkdir()
    command = [sys.executable, "-B", "-c", code, folder]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 99])
def test_files_and_folders_move_and_copy_as_usual(tmp_path, version):
    usual = output(MOVES, tmp_path / "plain").splitlines()
    assert len(usual) == 9 * 4 * 8
    assert output(CONFINE.format(version=version) + MOVES, tmp_path / "box").splitlines() == usual


def test_the_first_version_of_landlock_does_refuse_the_plain_call(tmp_path):
    code = """
import errno, os, posix
os.mkdir('to'), open('file', 'w').close()
try:
    posix.rename('file', 'to/file')
except OSError as error:
    print(errno.errorcode[error.errno])
"""
    assert output(CONFINE.format(version=1) + code, tmp_path / "box") == b"EXDEV\n"


THREADS = """
import multiprocessing, multiprocessing.dummy
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool

for make in (ThreadPool, multiprocessing.dummy.Pool, ThreadPoolExecutor):
    with make(4) as pool:
        assert list(pool.map(lambda x: x * x, range(50))) == [x * x for x in range(50)]
pool = ThreadPool(2)
assert pool.apply_async(pow, (2, 5)).get() == 32
assert sorted(pool.imap_unordered(abs, [-1, -2])) == [1, 2]
pool.close(), pool.join()

lock = multiprocessing.Lock()
with lock, ThreadPool(1) as pool:
    assert not lock.acquire(block=False) and not pool.apply(lock.acquire, (True, 0.01))
assert lock.acquire(False)
"""


@pytest.mark.slow
def test_pools_of_threads_work_and_pools_of_processes_are_refused():
    subprocess.run([sys.executable, "-c", THREADS], check=True)
    with closing(Launcher()) as processes:
        assert guarded(processes, THREADS, {}) == "ok"
        for code in (
            "import multiprocessing; multiprocessing.Pool(2)",
            "import concurrent.futures as c; c.ProcessPoolExecutor(2).submit(abs, 1).result()",
            "open('/dev/shm/guesskit-test', 'x')",
        ):
            assert guarded(processes, code, {}) == "PermissionError"


@pytest.mark.parametrize(
    ("attempt", "is_noted"),
    [
        ("multiprocessing.Pool(2)", True),
        ("multiprocessing.get_context('spawn').Pool(2)", True),
        ("multiprocessing.get_context('forkserver').Pool(2)", True),
        ("multiprocessing.Queue()", True),
        ("subprocess.check_output(['/bin/true'])", True),
        ("multiprocessing.pool.ThreadPool(100)", True),
        ("multiprocessing.pool.ThreadPool(4).map(int, 'x')", False),
        ("thread = threading.Thread(); thread.start(); thread.start()", False),
    ],
)
def test_a_refused_process_or_thread_is_noted_although_its_error_is_hidden(
    tmp_path, attempt, is_noted
):
    code = f"""
import contextlib, multiprocessing.pool, subprocess, threading
with contextlib.suppress(Exception):
    {attempt}
print(bool(confinement.workarounds.refused_calls))
"""
    assert output(CONFINE.format(version=99) + code, tmp_path / "box") == b"%a\n" % is_noted


USES_PROCESSES = {
    "plain": "return Pool(2).apply(abs, [2 * x])",
    "catches": "with suppress(OSError): return Pool(2).apply(abs, [2 * x])",
    "many_threads": "return ThreadPool(100).apply(abs, [2 * x])",
    "shell": "open('n', 'w'); os.system(f'expr {x} + {x} >n'); return int(open('n').read())",
}


@pytest.mark.slow
def test_code_that_starts_processes_never_gets_a_final_zero(tmp_path):
    start = "import os\nfrom contextlib import suppress\nfrom multiprocessing.pool import *\n"
    start += "def double(x):\n    "
    write(tmp_path)
    write(tmp_path, {f"class/{name}/lab.py": start + body for name, body in USES_PROCESSES.items()})
    run(
        "guesskit", "grade", "class", "--out", "out", "--workers", "1", "--no-repairs", cwd=tmp_path
    )
    assert scores(tmp_path) == [(2, True)] + [(None, False)] * len(USES_PROCESSES)
