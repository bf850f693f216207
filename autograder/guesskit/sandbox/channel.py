"""Messages on a pipe, each behind its length. To the child: marshal. From the child: only JSON."""

from collections.abc import Callable

LONGEST_MESSAGE = 32_000_000
# No message's length begins with one of these.
FORK, REAP = b"F", b"R"  # commands to a child
GATE = b"G"  # from a child, with its gate
_STUCK = b"Time"  # from `faulthandler`, as it ends a child


class Stuck(Exception):
    """The child has ended itself, in a call that Python could not interrupt."""


def send(write: Callable[[memoryview], int], payload: bytes) -> None:
    rest = memoryview(len(payload).to_bytes(4, "big") + payload)
    while rest:
        rest = rest[write(rest) :]


def receive(read: Callable[[int], bytes]) -> bytes:
    """The next message. EOFError if the other side has gone, or sends what is no message."""
    if (head := _exactly(read, 4)) == _STUCK:
        raise Stuck
    if (size := int.from_bytes(head, "big")) > LONGEST_MESSAGE:
        raise EOFError
    return _exactly(read, size)


def _exactly(read: Callable[[int], bytes], size: int) -> bytes:
    pieces = []
    while size:
        pieces.append(read(min(size, 1 << 18)))
        if not pieces[-1]:
            raise EOFError
        size -= len(pieces[-1])
    return b"".join(pieces)
