"""Group the gradebook's decisions into changes, and find what a marker's Undo and Redo would do."""

from collections import defaultdict
from dataclasses import dataclass

from guesskit.gradebook.storage.records import Decision


@dataclass(frozen=True)
class Change:
    """This holds the decisions that one action or command stored together, by their keys."""

    decisions: dict[int, Decision]

    @property
    def first(self) -> Decision:
        """Return one of the decisions, which all have the change's number, author and time."""
        return next(iter(self.decisions.values()))

    @property
    def number(self) -> int:
        return self.first.number

    @property
    def last_key(self) -> int:
        return next(reversed(self.decisions))


@dataclass(frozen=True)
class UndoStep:
    """This describes what one press of Undo or Redo would do."""

    action: Change  # This is what the marker did, and now takes back or does again.
    target: Change  # The press undoes this change. For Redo, it is the marker's undo.
    # This is the key of the newest decision when the marker last did, undid or redid the action.
    seen: int


def group_changes(decisions: dict[int, Decision]) -> dict[int, Change]:
    """Return the changes by number, oldest first."""
    found: dict[int, dict[int, Decision]] = defaultdict(dict)
    for key, decision in decisions.items():
        found[decision.number][key] = decision
    return {number: Change(own) for number, own in found.items()}


def next_steps(changes: dict[int, Change], marker: str) -> dict[str, UndoStep]:
    """Return a marker's next step under "undo" and under "redo", if they have one.

    Every action in the app can be undone, including one that only removes marks. As in an editor, a
    new action leaves nothing to redo. The steps are worked out from the history, so they are still
    there after a restart.
    """
    done, undone = dict[int, UndoStep](), dict[int, UndoStep]()  # by the target's number
    for change in (change for change in changes.values() if change.first.by == marker):
        action, of = change.first.action, change.first.details.get("number", 0)
        if action == "mark":
            done[change.number], undone = UndoStep(change, change, change.last_key), {}
        elif action == "undo" and (step := done.pop(of, None)):
            undone[change.number] = UndoStep(step.action, change, change.last_key)
        elif action == "redo" and (step := undone.pop(of, None)):
            done[step.action.number] = UndoStep(step.action, step.action, change.last_key)
    stacks = {"undo": done, "redo": undone}
    return {name: next(reversed(steps.values())) for name, steps in stacks.items() if steps}
