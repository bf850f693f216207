"""An instructor's machine in the most awkward layout: Python and guesskit inside the course."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import chardet

import guesskit

NOBODY = 65534
VERSION = f"python{sys.version_info.major}.{sys.version_info.minor}"


def install_python(prefix):
    """A copy that any user can run, with guesskit as a wheel leaves it. Returns site-packages."""
    library = prefix / sys.platlibdir / VERSION
    unused = ("*-packages", "test", "config-*", "idlelib", "lib2to3", "ensurepip", "*.opt-?.pyc")
    shutil.copytree(sysconfig.get_path("stdlib"), library, ignore=shutil.ignore_patterns(*unused))
    (prefix / "bin").mkdir()
    shutil.copy(Path(sys.executable).resolve(), prefix / "bin/python")
    for shared in Path(sys.base_prefix, "lib").glob("*.so*"):
        if sys.base_prefix != "/usr" and shared.is_file():
            shutil.copy(shared, prefix / sys.platlibdir)
    (prefix / "pyvenv.cfg").write_text(f"home = {prefix}/bin\n", encoding="utf-8")
    packages = prefix / "lib" / VERSION / "site-packages"
    for package in (guesskit, chardet):
        compiled = shutil.ignore_patterns("*.so")  # chardet's are optional
        shutil.copytree(Path(package.__file__).parent, packages / package.__name__, ignore=compiled)
    packages.with_name("dist-packages").symlink_to(packages.name)  # where Debian's Python looks
    shutil.copy(Path(__file__).with_name("containment_driver.py"), prefix)
    return packages


class Machine:
    def __init__(self, top, user=None, fork=True, lacks=(), in_a_call=False):
        self.top, self.user, prefix = top, user, top / "course/venv"
        self.packages = prefix / "lib" / VERSION / "site-packages"
        private = [str(top / "course"), str(self.packages / "results")]
        settings = json.dumps(
            {"fork": fork, "lacks": lacks, "private": private, "in_a_call": in_a_call}
        )
        self.temporary = self.folder()
        self.process = self.start(
            [prefix / "bin/python", "-B", prefix / "containment_driver.py", settings],
            env={
                "LD_LIBRARY_PATH": str(prefix / sys.platlibdir),
                "TMPDIR": str(self.temporary),
                "LMS_TOKEN": "made-up",
            },
        )

    def start(self, command, **options):
        identity = {"user": self.user, "group": self.user, "extra_groups": []} if self.user else {}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(command, cwd=self.top, bufsize=0, **pipes, **identity, **options)

    def folder(self):
        """A new folder of this machine's user, with a file in it."""
        folder = self.top / os.urandom(6).hex()
        (folder / "empty").mkdir(parents=True)
        (folder / "file").write_text("grades", encoding="utf-8")
        for path in (folder, *folder.iterdir()) if self.user else ():
            os.chown(path, self.user, self.user)
        return folder

    def guarded(self, code, **limits):
        return self._ask("guarded", code, limits)

    def plain(self, code):
        """The control: the same Python and the same user, with no guard."""
        return self._ask("plain", code, {})

    def unguarded(self):
        return self._ask("probe", "", {})

    def begin(self, how, code, limits):
        self.process.stdin.write(json.dumps([how, code, limits]).encode() + b"\n")

    def close(self):
        self.process.communicate()

    def _ask(self, how, code, limits):
        self.begin(how, code, limits)
        return json.loads(self.process.stdout.readline())
