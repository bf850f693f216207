"""Each guard against the real kernel, beside a control that runs the same code without it."""

import os
import select
import signal
import socket
import tempfile
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest

from sandbox.containment_machine import NOBODY, Machine, install_python

ORDINARY_USER = NOBODY if os.geteuid() == 0 else None
SETTINGS = {
    "this user": {},
    "ordinary user": {"user": ORDINARY_USER},
    "in an exercise's fork": {"user": ORDINARY_USER, "in_a_call": True},
    "spawned": {"fork": False},
    "no namespaces": {"user": ORDINARY_USER, "lacks": ["namespaces"]},
    "this user, no namespaces": {"lacks": ["namespaces"]},
}
C_CALL = """
import ctypes, os
def c(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) == -1:
        raise OSError(ctypes.get_errno(), name)
"""


@pytest.fixture(scope="module")
def top():
    with tempfile.TemporaryDirectory() as name:  # pytest's own folders are closed to other users
        top = Path(name).resolve()
        top.chmod(0o755)
        packages = install_python(top / "course/venv")
        for path in (
            top / "course/reference_solution/shapes.py",
            top / "course/source/editable.py",
            top / "submissions/ada.py",
            top / "elsewhere/installed_editable.py",
            packages / "guesskit/default_course/reference_solution/shapes.py",
            packages / "results/results.json",
            packages / "installed.py",
        ):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("ANSWER = 42\n", encoding="utf-8")
        (packages / "shortcut").symlink_to(top / "course/reference_solution")
        paths = f"{top}/course/source\n{top}/elsewhere\n"
        (packages / "editable.pth").write_text(paths, encoding="utf-8")
        yield top


@pytest.fixture(scope="module", params=SETTINGS)
def machine(request, top):
    with closing(Machine(top, **SETTINGS[request.param])) as machine:
        yield machine


def must_refuse(machine, setup, attempts):
    """Every attempt raises OSError in a child."""
    for attempt in attempts:
        setup += f"\ntry:\n    {attempt}\nexcept OSError:\n    pass\nelse:\n"
        setup += f"    raise type({attempt!r}, (Exception,), {{}})"
    assert machine.guarded(setup) == "ok"


def must_allow_without_guard(machine, setup, attempts):
    assert machine.plain("\n".join([setup, *attempts])) == "ok"


def must_guard(machine, setup, attempts):
    must_refuse(machine, setup, attempts)
    must_allow_without_guard(machine, setup, attempts)


@pytest.mark.slow
def test_it_cannot_read_the_course_results_submissions_or_guesskit(machine):
    top, packages = machine.top, machine.packages
    files = [
        top / "course/reference_solution/shapes.py",
        top / "course/source/editable.py",
        top / "submissions/ada.py",
        packages / "results/results.json",
        packages / "shortcut/shapes.py",
        packages / "guesskit/arena/strategies.py",
        packages / "guesskit/default_course/reference_solution/shapes.py",
        f"/proc/self/root{top}/submissions/ada.py",
    ]
    attempts = [f"open('{file}').close()" for file in files]
    attempts += [f"os.listdir('{top / name}')" for name in ("course", "submissions")]
    must_guard(machine, "import os", attempts)


@pytest.mark.slow
def test_it_cannot_change_anything_outside_its_folder(machine):
    folder = machine.folder()
    setup = f"{C_CALL}\nimport fcntl\nd = '{folder}'\nf = d + '/file'"
    attempts = [
        "open(f, 'a').close()",
        "open(d + '/new', 'w').close()",
        "os.truncate(f, 1)",
        "os.open(f, os.O_RDONLY | os.O_TRUNC)",
        "os.utime(f, (1, 1))",
        "os.chown(f, os.geteuid(), -1)",
        "os.link(f, d + '/hard')",
        "os.symlink(f, d + '/soft')",
        "os.mkfifo(d + '/fifo')",
        "os.mkdir(d + '/folder')",
        "os.rmdir(d + '/empty')",
        "os.rename(f, d + '/moved'); os.rename(d + '/moved', f)",
        "os.remove(f)",
    ]
    before = (folder / "file").stat()
    must_refuse(machine, f"{setup}\nos.chmod(f, 0o777)", [*attempts, "os.link(f, 'mine')"])
    assert (folder / "file").stat() == before
    assert sorted(path.name for path in folder.iterdir()) == ["empty", "file"]
    assert machine.plain(f"{setup}\nos.chmod(f, 0o777)") == "ok"
    assert (folder / "file").stat().st_mode & 0o777 == 0o777
    must_allow_without_guard(machine, setup, attempts)


def test_it_cannot_use_the_network(machine):
    folder, attempts, listeners = machine.folder(), [], []
    with ExitStack() as stack:
        for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
            for address in (("127.0.0.1", 0), f"{folder}/{kind}", f"\0{folder}/{kind}"):
                family = socket.AF_INET if isinstance(address, tuple) else socket.AF_UNIX
                listener = stack.enter_context(socket.socket(family, kind))
                listener.bind(address)
                listeners.append(listener)
                if kind == socket.SOCK_STREAM:
                    listener.listen()
                reach = f"connect({listener.getsockname()!r})"
                attempts.append(f"s = socket({family}, {kind}); s.{reach}; s.send(b'x')")
            (folder / str(kind)).chmod(0o777)
        attempts.append(f"socketpair(1, {kind})[0].sendto(b'x', {address!r})")
        must_refuse(machine, "from socket import *", attempts)
        assert not select.select(listeners, [], [], 0)[0]
        must_allow_without_guard(machine, "from socket import *", attempts)
        assert select.select(listeners, [], [], 0)[0] == listeners


def test_it_cannot_see_the_instructors_environment(machine):
    code = "import os; os.environ['LMS_TOKEN']"
    assert (machine.guarded(code), machine.plain(code)) == ("KeyError", "ok")
    attempt = f"assert b'LMS_TOKEN' in open('/proc/{machine.process.pid}/environ', 'rb').read()"
    must_guard(machine, "", [attempt])


@pytest.mark.slow
def test_it_cannot_touch_another_process(machine):
    setup = f"{C_CALL}\nimport fcntl, resource, signal"
    for pid in (machine.process.pid, "os.getppid()"):  # the grader, and the zygote
        attempts = [
            f"os.kill({pid}, signal.SIGCONT)",
            f"signal.pidfd_send_signal(os.pidfd_open({pid}), signal.SIGCONT)",
            f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {pid})",
            f"resource.prlimit({pid}, resource.RLIMIT_CORE, (0, 0))",
            f"os.setpriority(os.PRIO_PROCESS, {pid}, os.nice(0))",
            f"os.sched_setaffinity({pid}, os.sched_getaffinity(0))",
        ]
        must_guard(machine, setup, attempts)
        seize = f"c('ptrace', 0x4206, {pid}, 0, 0)"
        must_refuse(machine, setup, [seize, f"open('/proc/%d/mem' % {pid}, 'rb')"])
    # Many systems let a process trace only its own children, so that is the control.
    own = "import subprocess; p = subprocess.Popen('/bin/cat', stdin=subprocess.PIPE)"
    must_allow_without_guard(machine, setup, [own, "c('ptrace', 0x4206, p.pid, 0, 0)"])


def test_it_cannot_start_a_process(machine):
    attempts = [
        "os.fork() or os._exit(0)",
        "subprocess.Popen(['/bin/true']).wait()",
        "os.posix_spawn('/bin/true', ['true'], {})",
        "os.execv('/bin/true', ['true'])",
    ]
    must_guard(machine, "import os, subprocess", attempts)


def test_memory_is_capped_and_the_cap_stays(machine):
    setup = "import mmap, os, resource"
    must_guard(machine, setup, ["mmap.mmap(-1, 1100 * 2**20)", "os.memfd_create('more')"])
    code = f"{setup}; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))"
    assert (machine.guarded(code), machine.plain(code)) == ("ValueError", "ok")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("filling", "refusal"),
    [
        ("for i in range(5): open(f'{i}', 'wb').write(bytes(2**23))", "OSError"),
        ("for i in range(1100): open(f'{i}', 'w').close()", "OSError"),
        ("for i in range(70): Thread(target=Event().wait, daemon=True).start()", "RuntimeError"),
    ],
    ids=["bytes", "files", "threads"],
)
def test_disk_and_threads_are_capped(machine, filling, refusal):
    code = f"from threading import Event, Thread\n{filling}"
    expected = "quota" if "disk" in machine.unguarded() else refusal
    assert machine.guarded(f"{code}\nEvent().wait()") == expected
    assert machine.plain(f"import os; os.chdir('{machine.folder()}')\n{code}") == "ok"


def test_output_is_capped(machine):
    assert machine.guarded("while True: print('x' * 999)") == "output"
    assert machine.guarded("import os\nfor _ in range(999): os.write(2, bytes(2**20))") == "ok"


def test_nothing_reaches_the_next_child(machine):
    leave = """
import builtins, os
builtins.left = os.environ['LEFT'] = 'behind'
open('note', 'w').close()
os.mkdir('locked', 0)
for _ in range(300):
    os.mkdir('deep' * 9)
    os.chdir('deep' * 9)
"""
    find = """
import builtins, os
assert not hasattr(builtins, 'left') and 'LEFT' not in os.environ
assert os.listdir() == [] and os.stat('.').st_mtime == 0
open('note', 'x').close()
"""
    assert machine.guarded(leave) in ("ok", "quota")
    assert machine.guarded(find) == "ok"
    assert machine.guarded(find) == "ok"


def test_it_holds_no_descriptor_but_its_own_line(machine):
    code = """
import os
for descriptor in range(3, 128):
    try:
        print(target := os.readlink(f'/proc/self/fd/{descriptor}'))
    except FileNotFoundError:
        continue
    found = [*globals().get('found', []), target.partition(':')[0]]
assert found in (['socket'], ['pipe', 'pipe'])
"""
    assert machine.guarded(code) == "ok"


def test_ordinary_things_work(machine):
    code = """
import asyncio, concurrent.futures, decimal, getpass, hashlib, os, pathlib, secrets, shutil
import installed, installed_editable, subprocess, tempfile, uuid
pathlib.Path('scores.txt').write_text('7')
pathlib.Path('new').touch()
os.mkdir('old')
shutil.copy('scores.txt', 'old')
os.rename('new', 'old/new')
assert sorted(os.listdir('old')) == ['new', 'scores.txt']
shutil.rmtree('old')
with tempfile.TemporaryFile() as file:
    file.write(secrets.token_bytes(9) + uuid.uuid4().bytes)
with concurrent.futures.ThreadPoolExecutor(20) as pool:
    assert sum(pool.map(abs, range(100))) == 4950
assert asyncio.run(asyncio.sleep(0, 7)) == 7
assert os.system('clear') == 0
subprocess.run(['clear'])
print(shutil.get_terminal_size(), file=open(os.devnull, 'w'))
"""
    assert machine.guarded(code) == "ok"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lacks", "missing"),
    [
        ([], []),
        (["namespaces"], ["disk", "threads"]),
        (["landlock"], ["read", "write"]),
        (["landlock", "namespaces"], ["read", "write", "environment", "disk", "threads"]),
    ],
)
def test_the_probe_names_what_a_kernel_lacks(top, lacks, missing):
    with closing(Machine(top, ORDINARY_USER, lacks=lacks)) as machine:
        assert machine.unguarded() == missing
        reading = machine.guarded(f"open('{top}/submissions/ada.py')")
        assert reading == ("ok" if "read" in missing else "PermissionError")
    assert not list(machine.temporary.glob("guesskit-*"))


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2, 3, 4, 5])
def test_older_versions_of_landlock_guard_the_same(top, version):
    with closing(Machine(top, ORDINARY_USER)) as machine:
        file = machine.folder() / "file"
        code = f"""
import os
from guesskit.sandbox.linux import confinement, landlock
real = landlock.version()
landlock.version = lambda: min(real, {version})
limits = dict(memory_mb=512, call_seconds=1, rule_seconds=1)
confinement.LinuxConfinement('{machine.folder()}', []).confine(limits)
open('mine', 'w').close()
for attempt in (open, lambda f: os.truncate(f, 0), lambda f: os.open(f, os.O_TRUNC | 3)):
    try:
        attempt('{file}')
    except PermissionError:
        continue
    raise AssertionError
"""
        assert machine.plain(code) == "ok"
        assert file.read_text(encoding="utf-8") == "grades"


def children_of(pid):
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_bytes().rpartition(b")")[2].split()[1])
    return [child for child, parent in parents.items() if parent == pid]


def wait_for(find):
    deadline = time.monotonic() + 20
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


@pytest.mark.slow
@pytest.mark.parametrize("victim", ["grader", "zygote"])
def test_no_child_outlives_a_killed_parent(top, victim):
    with closing(Machine(top)) as machine:
        machine.begin("guarded", "import threading; threading.Event().wait()", {"call_seconds": 60})
        [maker] = wait_for(lambda: children_of(machine.process.pid))
        [zygote] = wait_for(lambda: children_of(maker))

        def confined():
            with suppress(OSError):
                found = {p: Path(f"/proc/{p}/status").read_bytes() for p in children_of(zygote)}
                return [pid for pid, status in found.items() if b"NoNewPrivs:\t1" in status]

        [child] = wait_for(confined)
        handle = os.pidfd_open(child)
        os.kill(zygote if victim == "zygote" else machine.process.pid, signal.SIGKILL)
        assert select.select([handle], [], [], 20)[0]
        os.close(handle)
    wait_for(lambda: not list(machine.temporary.glob("guesskit-*")))


@pytest.mark.slow
def test_a_python_that_was_built_without_some_features_is_guarded_all_the_same(top):
    with closing(Machine(top)) as machine:
        code = f"""
import os
del os.O_PATH, os.setresuid
from guesskit.sandbox.linux.confinement import LinuxConfinement
limits = dict(memory_mb=512, call_seconds=1, rule_seconds=1)
LinuxConfinement('{machine.folder()}', []).confine(limits)
import decimal
open('mine', 'w').close()
open('{top}/submissions/ada.py')
"""
        assert machine.plain(code).endswith("Permission denied: " + f"'{top}/submissions/ada.py'\n")


@pytest.mark.slow
def test_without_seccomp_no_process_outlives_its_child(top):
    with closing(Machine(top, lacks=["landlock", "namespaces", "seccomp"])) as machine:
        (folder := machine.folder()).chmod(0o777)
        code = f"""
import os, select
waiting, ready = os.pipe()
if os.fork() == 0:
    os.setsid()
    with open('{folder}/pid', 'w') as file:
        file.write(str(os.getpid()))
    os.write(ready, b'.')
    select.select([], [], [], 60)
    os._exit(0)
os.read(waiting, 1)
"""
        assert machine.guarded(code) == "ok"
        assert not Path("/proc", (folder / "pid").read_text("ascii")).exists()
