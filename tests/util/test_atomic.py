import os

import pytest

from guesskit._util.atomic import write_atomically


@pytest.mark.parametrize("durable", [False, True])
def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path, durable):
    def parts():
        yield b"new"
        raise KeyboardInterrupt

    path = tmp_path / "file"
    write_atomically(path, [b"o", b"ld"], durable=durable)
    with pytest.raises(KeyboardInterrupt):
        write_atomically(path, parts(), durable=durable)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_a_durable_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "file"
    path.touch(0o700)
    write_atomically(path, [b"new"], durable=True)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o700)
