from guesskit._util.digests import digest

SHA_256_OF_ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


def test_a_text_its_bytes_and_a_file_of_them_have_one_digest(tmp_path):
    (file := tmp_path / "file").write_bytes(b"abc")
    assert digest("abc") == digest(b"abc") == digest(file) == SHA_256_OF_ABC[:32]
    assert digest("abc", 64) == digest(file, 64) == SHA_256_OF_ABC


def test_texts_that_differ_in_a_lone_surrogate_have_different_digests():
    assert digest("\ud800") != digest("\ud801")
