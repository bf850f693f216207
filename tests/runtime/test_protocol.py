"""A request reaches the child as it was sent, and a child's message is checked as it arrives."""

import json

import pytest

from guesskit.runtime import protocol
from guesskit.runtime.protocol import BatchReply, Outcome, Plan, Play, Problem, RunLimits


def test_a_request_is_rebuilt_with_the_records_in_it():
    plans = [Plan(["1", "2"], seed=3), Plan(("4",), steer="low")]
    request = Play(
        plans, "game", [("name", "Robin")], limits=RunLimits(timeout_factor=3), files={"a": b""}
    )
    assert protocol.unpack(protocol.pack(request)) == request


def test_repeated_steps_arrive_as_the_steps_of_their_own_request():
    one, other = (
        protocol.RepeatedSteps([protocol.CodeStep(compile(text, "", "exec"), asks=True)])
        for text in ("input()", "print(input())")
    )
    for steps in (one, one, other, one):
        request = Play([Plan(["1"])], steps=steps)
        assert protocol.unpack(protocol.pack(request)) == request


def test_a_reply_is_rebuilt_with_the_records_in_it():
    problem = Problem("error", [("<cell 1>", 2, "f")], type="KeyError", values={"n": "1"})
    reply = BatchReply([Outcome({"tuple": [1]}, "Hi"), Outcome(problem=problem)], [0, 1, 0])
    assert protocol.read_message(protocol.write_message(reply)) == reply


@pytest.mark.parametrize(
    "message",
    [
        [],
        ["Runner", {}],
        ["BatchReply", []],
        ["BatchReply", {"outcomes": []}],
        ["BatchReply", {"outcomes": [], "index": [], "extra": 1}],
        ["BatchReply", {"outcomes": [], "index": [0.0]}],
        ["BatchReply", {"outcomes": [], "index": [], "took": 10**400}],
        ["BatchReply", {"outcomes": [None], "index": []}],
        ["BatchReply", {"outcomes": [{"printed": 1}], "index": []}],
        ["CellReply", {"problem": {"kind": "error", "stack": [["file", 1]]}}],
        ["CellReply", {"problem": {"kind": "error", "values": {"n": 1}}}],
        ["CellReply", {"findings": {"signs": [["frame"]], "tools": []}}],
        ["CellReply", {"trace": {"functions": [], "steps": [{"line": 1}], "output": []}}],
        ["CellReply", {"trace": {"functions": [], "steps": [], "output": [[1]]}}],
        ["CellReply", {"result": 1}],
        ["Play", {"plans": [{"entries": []}]}],
    ],
)
def test_a_message_with_a_field_of_the_wrong_type_is_refused(message):
    with pytest.raises(protocol.Garbled):
        protocol.read_message(json.dumps(message).encode())


@pytest.mark.parametrize("text", [b"", b"\xff", b"[" * 100_000])
def test_bytes_that_are_no_message_are_refused(text):
    with pytest.raises(protocol.Garbled):
        protocol.read_message(text)
