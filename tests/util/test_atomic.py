import os

import pytest

from guesskit._util.atomic import write_whole


@pytest.mark.parametrize("precious", [False, True])
def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path, precious):
    def parts():
        yield b"new"
        raise KeyboardInterrupt

    path = tmp_path / "file"
    write_whole(path, [b"o", b"ld"], precious=precious)
    with pytest.raises(KeyboardInterrupt):
        write_whole(path, parts(), precious=precious)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_a_precious_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "file"
    path.touch(0o700)
    write_whole(path, [b"new"], precious=True)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o700)
