"""What the browser's kernel sends to the page. tests/site runs the same code in a browser."""

import pytest

from guesskit.authoring.publish import lite_kernel
from guesskit.authoring.publish.lite_kernel import MOST_CHARACTERS, MOST_LINES, CellOutput


class Clock:
    """It goes on by `step` seconds each time that it is read."""

    def __init__(self, step):
        self.now, self.step = 0, step

    def monotonic(self):
        self.sleep(self.step)
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def cell(monkeypatch):
    def start(seconds_per_step=1e-5):
        monkeypatch.setattr(lite_kernel, "time", Clock(seconds_per_step))
        sent = []
        return CellOutput(lambda *message: sent.append(message)), sent

    return start


def text_of(sent, stream="stdout"):
    return "".join(text for name, text in sent if name == stream)


def test_much_output_arrives_whole_and_in_order_in_few_messages(cell):
    output, sent = cell()
    for number in range(5000):
        output.write("stdout", f"{number}\n")
    output.write("stderr", "warning")
    output.display(sent.append, ("picture", ""))
    output.write("stdout", "Ready?")
    assert output.ask(lambda prompt: sent.append(("question", prompt)) or "yes", "> ") == "yes"
    assert text_of(sent) == "".join(f"{number}\n" for number in range(5000)) + "Ready?"
    assert [name for name, _ in sent[-4:]] == ["stderr", "picture", "stdout", "question"]
    assert len(sent) < 250


@pytest.mark.parametrize("text", ["again\n", "x" * 300, "\n" * 50_000, "x" * 10**6], ids=len)
def test_a_cell_that_prints_for_ever_is_cut_short_and_then_stopped(cell, text):
    output, sent = cell(seconds_per_step=1e-3)
    with pytest.raises(KeyboardInterrupt):
        for _ in range(20_000):
            output.write("stdout", text)
    shown = text_of(sent)
    assert shown.count("\n") == MOST_LINES or len(shown) == MOST_CHARACTERS
    assert [text_of(sent, "stderr").count(words) for words in ("not shown", "stopped")] == [1, 1]


def test_an_answer_or_a_cleared_cell_makes_room_again(cell):
    output, sent = cell()
    for make_room in (lambda: output.ask(lambda: ""), lambda: output.clear(lambda: None)):
        output.write("stdout", "\n" * 2 * MOST_LINES)
        output.write("stdout", "lost")
        make_room()
        output.write("stdout", "seen")
    assert text_of(sent).split() == ["seen", "seen"]
