"""Group the gradebook's decisions into changes, and find what a marker's Undo and Redo would do."""

from collections import defaultdict
from dataclasses import dataclass

from guesskit.gradebook.storage.records import Decision


@dataclass(frozen=True)
class Change:
    """Holds the decisions that one action or command stored together, by their keys."""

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
    """Describes one press of Undo or Redo."""

    action: Change  # This is what the marker did, and now takes back or does again.
    target: Change  # The press undoes this change. For Redo, it is the marker's undo.
    seen: int  # The marker last dealt with the action when this was the newest decision.


def group_changes(decisions: dict[int, Decision]) -> dict[int, Change]:
    """Return the changes by number, oldest first."""
    found: dict[int, dict[int, Decision]] = defaultdict(dict)
    for key, decision in decisions.items():
        found[decision.number][key] = decision
    return {number: Change(own) for number, own in found.items()}


def next_steps(changes: dict[int, Change], marker: str) -> dict[str, UndoStep]:
    """Return a marker's next step under "undo" and under "redo", if they have one.

    Every action in the app counts, also one that only takes marks away. As in an editor, a new
    action leaves nothing to redo. The steps come from the history, so they outlast a restart.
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
