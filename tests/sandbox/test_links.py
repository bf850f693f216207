"""Large course data, which a child reads through links in its scratch folder."""

from contextlib import closing

import pytest

from guesskit.sandbox import scratch
from guesskit.sandbox.launcher import Launcher
from sandbox.containment_driver import call, load_program
from sandbox.containment_machine import Machine
from sandbox.test_containment import ORDINARY_USER, top  # noqa: F401

pytestmark = pytest.mark.slow

SIZE = scratch.MAX_BYTES + 1
TWO_CHILDREN = """
import os
from pathlib import Path
from guesskit.sandbox import scratch
from guesskit.sandbox.linux.confinement import LinuxConfinement

def refused(attempt):
    try:
        attempt()
    except OSError:
        return True

def in_a_child(work, links):
    if (child := os.fork()) == 0:
        for name, path in links.items():
            confinement.link(name, path)
        confinement.confine(dict(memory_mb=512, call_seconds=5, rule_seconds=5))
        work()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
    targets.append(os.path.realpath(f'{folder}/data/large'))
    confinement.renew()
    scratch.empty(folder)

def first():
    assert len(Path('data/large').read_bytes()) == SIZE
    assert Path('many/1099').read_text() == 'grades'
    assert refused(lambda: open('data/large', 'a')) and refused(lambda: open('data/large', 'w'))
    assert not guarded or refused(lambda: open(f'{course}/secret'))
    Path('data/mine').write_bytes(bytes(scratch.MAX_BYTES - 2**16))
    assert not scratch.is_overfull(folder, scratch.quota(list(links.values())))

def second():
    assert not guarded or refused(lambda: open(targets[0]))

links = {'data/large': Path(course, 'large')}
links |= {f'many/{n}': Path(course, 'file') for n in range(1100)}
folder, targets = scratch.create(), []
confinement = LinuxConfinement(folder, [course], is_zygote=True)
in_a_child(first, links)
in_a_child(second, {})
confinement.close()
"""


@pytest.mark.parametrize(
    ("user", "lacks", "guarded"),
    [
        (ORDINARY_USER, [], True),
        (None, ["namespaces"], True),
        (None, ["landlock"], ORDINARY_USER is not None),  # root runs the code as another user
        (ORDINARY_USER, ["landlock"], False),
    ],
)
def test_a_linked_file_is_read_never_changed_and_takes_no_room(top, user, lacks, guarded):  # noqa: F811
    with closing(Machine(top, user, lacks=lacks)) as machine:
        (course := machine.folder()).chmod(0o700)
        (course / "secret").touch()
        with (course / "large").open("wb") as file:
            file.truncate(SIZE)
        (course / "large").chmod(0o666)
        settings = f"course, guarded, SIZE = '{course}', {guarded}, {SIZE}"
        assert machine.plain(settings + TWO_CHILDREN) == "ok"
        assert (course / "large").stat().st_size == SIZE
    assert not list(machine.temporary.glob("guesskit-*"))


def test_two_sources_of_children_live_side_by_side():
    code = "import os\nopen('{0}', 'w').close()\nf = lambda: os.listdir() == ['{0}'] or 1 / 0"
    with closing(Launcher()) as one, closing(Launcher(lazy=True)) as other:
        assert not other._zygotes
        programs = [
            load_program(one, code.format("one"), {}),
            load_program(other, code.format("other"), {}),
        ]
        children = [(program, program.take_process()) for program in programs]
        for program, child in children * 2:
            assert call(program, child).problem is None
