"""Two markers make random edits and undos at once in Chromium, and a model says what must result.

The model knows nothing of the gradebook. It keeps the edits that the app said were saved. The test
fails if one replaces a value that its marker's page did not show, if Undo takes back anything but
that marker's last action, or if the class's marks differ from the model's at the end.
"""

import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

from commands import adjust
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.folder import open_folder
from guesskit.instructor.reporting import rewrite_reports
from guesskit.web.marking.snapshot import anonymous_id
from web.marking.test_in_a_browser import SMALL, open_class  # noqa: F401

pytestmark = pytest.mark.slow

SEED, ROUNDS, MOST = 1, 22, 4
GROUP = {anonymous_id(str(n)): str(n) for n in (4, *range(7, 51, 3))}  # They gave one answer.
KINDS = ["score", "comment", "apply", "reword", "reprice", "clear", "undo", "redo"]
SHOWN = """() => ({
  students: document.querySelector("main").dataset.students.split(" "),
  total: document.querySelector("#total").innerText,
  comment: document.querySelector(".panel .comment")?.innerText ?? "",
  items: [...document.querySelectorAll(".item > button:first-child")].map((one) => [
    one.querySelector("span").innerText, one.querySelector("b").innerText,
    one.ariaPressed == "true"]),
  can_clear: !!document.querySelector("[value=clear]"),
})"""


@dataclass(eq=False)
class Edit:
    """`writes` has a value under (student, "marks"), (student, "comment") or (index, "item")."""

    writes: dict
    clears: list = field(default_factory=list)  # the earlier (edit, cell) pairs that it removes
    is_live: bool = True
    last_seen: list = field(default_factory=list)  # its cells, as its marker last left them

    @property
    def cells(self):
        return {*self.writes, *(cell for _, cell in self.clears)}


class Model:
    def __init__(self):
        self.edits = [Edit({(0, "item"): ("One", 1), (1, "item"): ("Two", 2)})]
        self.stacks = {who: {"undo": [], "redo": []} for who in "AB"}

    def live(self, cells):
        edits = [edit for edit in self.edits if edit.is_live]
        cleared = {pair for edit in edits for pair in edit.clears}
        return [(e, c) for e in edits for c in e.writes if c in cells and (e, c) not in cleared]

    def values(self, *cell):
        return [edit.writes[cell] for edit, _ in self.live({cell})]

    def item(self, index):
        return self.values(index, "item")[-1]

    def comment(self, student):
        return ["", *self.values(student, "comment")][-1]

    def marks(self, student):
        """Return the typed score, and the items that were applied after it."""
        typed, applied = None, set()
        for value in self.values(student, "marks"):
            if isinstance(value, tuple):
                (applied.add if value[1] else applied.discard)(value[0])
            else:
                typed, applied = value, set()
        return typed, applied

    def score(self, student):
        typed, applied = self.marks(student)
        return min((typed or 0) + sum(self.item(index)[1] for index in applied), MOST)


class Turn:
    """One marker's next action, chosen from what their page shows, which may be out of date."""

    def __init__(self, who, tab, number, model):
        self.who, self.tab, self.random = who, tab, random.Random(f"{SEED} {who} {number}")
        choose = self.random.choice
        if self.random.random() < 0.25:
            tab.go(f"/question/why/{choose([*GROUP][:2])}{choose(['', '?alone=1'])}")
        self.shown = tab.page.evaluate(SHOWN)
        self.students = [GROUP[one] for one in self.shown["students"]]
        kinds = self.random.choices(KINDS, [4, 4, 4, 2, 2, 2, 8, 10], k=50)
        # The model's stacks lack the making of the two items, so nobody undoes that.
        can = {"clear": self.shown["can_clear"], **model.stacks[who]}
        self.kind = next(kind for kind in kinds if can.get(kind, True))
        self.index, self.number, self.text = choose([0, 1]), choose([0, 1, 3]), f"{who} {number}"
        self.typed = str(self.number) if self.kind in ("score", "reprice") else self.text

    def prepare(self):
        """Do all but the last key press, and return that key."""
        page = self.tab.page
        if self.kind in ("score", "comment"):
            page.keyboard.press(self.kind[0])
            page.locator(":focus").fill(self.typed)
        elif self.kind in ("reword", "reprice"):
            page.locator(".item .plain").nth(self.index).press("Enter")
            page.fill(f"[open] [name={'text' if self.kind == 'reword' else 'points'}]", self.typed)
        elif self.kind == "clear":
            page.get_by_text("Clear these marks").focus()
        return {"apply": str(self.index + 1), "undo": "u", "redo": "y"}.get(self.kind, "Enter")

    def outcome(self):
        self.tab.rest()
        return " ".join(
            self.tab.page.locator("#failure, [open] .problem").all_inner_texts()
        ).strip()

    def after_refusal(self, model, refusal):
        """Check that the typed text is still there. Then give up, or undo all the same."""
        page = self.tab.page
        assert "meanwhile" in refusal or "left this group" in refusal, refusal
        if page.locator("dialog[open]").count():
            fields = page.locator("[open] :is(input:not([type=hidden]), textarea)").all()
            is_new = self.kind in ("comment", "reword")
            assert not is_new or self.typed in [one.input_value() for one in fields]
            self.tab.keys("Escape")
        elif self.kind in ("undo", "redo") and self.random.random() < 0.7:
            self.tab.click("it anyway")
            if not self.outcome():
                self.step(model, has_looked=True)

    def apply(self, model):
        """Put a saved action into the model, and check that it overwrote nothing unseen."""
        if self.kind in ("undo", "redo"):
            self.step(model)
            return
        (text, points, is_on), kind = self.shown["items"][self.index], self.kind
        if kind in ("reword", "reprice", "apply"):
            assert model.item(self.index) == (text, int(points)), "the item had changed unseen"
        for student in self.students if kind in ("comment", "clear") else ():
            assert model.comment(student) == self.shown["comment"], "a comment was lost"
        for student in self.students if kind in ("score", "apply", "clear") else ():
            typed, applied = model.marks(student)
            assert applied == {i for i, item in enumerate(self.shown["items"]) if item[2]}
            total = "Not marked" if typed is None else f"{typed} of"
            assert applied or self.shown["total"].startswith(total), "a score was lost"
        if kind in ("reword", "reprice"):
            item = (self.text, int(points)) if kind == "reword" else (text, self.number)
            edit = Edit({(self.index, "item"): item})
        elif kind == "clear":
            cells = {(s, part) for s in self.students for part in ("marks", "comment")}
            edit = Edit({}, model.live(cells))
        else:
            value = {"score": self.number, "comment": self.text}.get(kind, (self.index, not is_on))
            part = "comment" if kind == "comment" else "marks"
            edit = Edit({(student, part): value for student in self.students})
        model.edits.append(edit)
        edit.last_seen = model.live(edit.cells)
        model.stacks[self.who]["undo"].append(edit)
        model.stacks[self.who]["redo"].clear()

    def step(self, model, has_looked=False):
        stacks = model.stacks[self.who]
        edit = stacks[self.kind].pop()
        assert has_looked or model.live(edit.cells) == edit.last_seen, "an undo met unseen work"
        edit.is_live = self.kind == "redo"
        edit.last_seen = model.live(edit.cells)
        stacks["undo" if edit.is_live else "redo"].append(edit)


def authors(out):
    with open_folder(out) as book:
        return list({d.number: d.by for d in book.decisions().values()}.values())


def test_two_markers_who_edit_and_undo_at_random_lose_nothing(open_class):  # noqa: F811
    folder, _, a, b = open_class(50, viewport=SMALL)
    out, course, model, counts = folder / "out", folder / "course", Model(), Counter()
    a.go(start := f"/question/why/{next(iter(GROUP))}")
    a.keys("i", "1", "Tab", "One", "Enter", "i", "2", "Tab", "Two", "Enter")
    b.go(start)
    for number in range(ROUNDS):
        turns = {"A": Turn("A", a, number, model), "B": Turn("B", b, number, model)}
        if number % 7 == 5:
            change = Adjustment(exercise="why", score=2)
            adjust(out, "4", change, course, by="A", reports=False)
            model.edits.append(Edit({("4", "marks"): 2}))
        before, racing = len(authors(out)), [*turns.values()][:: (-1) ** number]
        for turn, key in [(turn, turn.prepare()) for turn in racing]:
            turn.tab.page.keyboard.press(key)
        refusals = {who: turn.outcome() for who, turn in turns.items()}
        stored = authors(out)[before:]  # Only the server knows which request came first.
        assert sorted(stored) == [who for who in "AB" if not refusals[who]]
        for who in stored:
            turns[who].apply(model)
            counts[turns[who].kind] += 1
        for who in filter(refusals.get, "AB"):
            turns[who].after_refusal(model, refusals[who])
            counts["refused"] += 1

    assert counts["refused"] >= 3 and counts["undo"] >= 2 and counts.total() == 2 * ROUNDS
    results = {result.student: result for result in rewrite_reports(out, course).results}
    for student in GROUP.values():
        [change] = results[student].manual or [None]
        assert results[student].exercises[1].score == model.score(student)
        assert (change.comment if change else "") == model.comment(student)
        items = [model.item(index) for index in sorted(model.marks(student)[1])]
        assert (change.items if change else []) == items
