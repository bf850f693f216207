import pytest
from hypothesis import settings
from hypothesis import strategies as st

from guesskit.checks import exercise, hidden


@exercise("load_words")
def test_the_given_file(student):
    """It reads words.txt."""
    student.load_words.agrees([("words.txt",)])


@hidden
@exercise("load_words")
def test_another_file(student, tmp_path):
    """It reads the file that it is given."""
    (tmp_path / "pets.txt").write_text("Cat\n\nDOG\nnewt")
    assert student.load_words(tmp_path / "pets.txt") == ["cat", "dog", "newt"]


LETTERS = st.sampled_from("abcdefgh")


@exercise("masked")
@settings(max_examples=100)
def test_masks(student):
    """It shows each guessed letter, wherever it stands."""
    student.masked.agrees(st.tuples(st.text(LETTERS, min_size=1), st.lists(LETTERS, unique=True)))


@pytest.fixture
def play(student, tmp_path):
    """With one word in the file, the check knows the secret."""
    (tmp_path / "words.txt").write_text("kiwi\n")
    return lambda letters: student.hangman.play(list(letters))


@exercise("hangman")
def test_a_win(play):
    """It shows the word so far, and ends when every letter is found."""
    game = play("izkw")
    assert "_ i _ i" in game.reply(1)
    game.must_end_after(4, "every letter of kiwi is found.")
    assert "You win" in game.last


@exercise("hangman")
@pytest.mark.parametrize("letters", ["abcdef", "aakkbcdef"])
def test_a_loss(play, letters):
    """The sixth wrong letter ends it, with the word. A repeated letter costs nothing."""
    game = play(letters)
    game.must_end_after(len(letters), "it ends at the sixth different wrong letter.")
    assert "You lose" in game.last
    assert "kiwi" in game.last.lower()
