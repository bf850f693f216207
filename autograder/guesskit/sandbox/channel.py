"""Send and receive messages on a pipe or socket. Each message follows its length, in 4 bytes."""

from collections.abc import Callable

LONGEST_MESSAGE = 32_000_000

# These bytes are sent between messages. No message's length can begin with one of them.
FORK, REAP = b"F", b"R"  # They tell a child to fork, and to collect the status of its fork.
GATE = b"G"  # A child sends this together with the descriptor of its `ForkGate`.
_HARD_TIMEOUT = b"Time"  # `faulthandler` writes "Timeout" as it ends a child.


class HardTimeout(Exception):
    """The child has ended itself, because Python could not interrupt a call that took too long."""


def send(write: Callable[[memoryview], int], payload: bytes) -> None:
    """Send one message. `write` returns how many bytes it took, as `os.write` does."""
    rest = memoryview(len(payload).to_bytes(4, "big") + payload)
    while rest:
        rest = rest[write(rest) :]


def receive(read: Callable[[int], bytes]) -> bytes:
    """Return the next message. Raise EOFError if the sender has gone or the message is too long."""
    if (head := _read_exactly(read, 4)) == _HARD_TIMEOUT:
        raise HardTimeout
    if (size := int.from_bytes(head, "big")) > LONGEST_MESSAGE:
        raise EOFError
    return _read_exactly(read, size)


def _read_exactly(read: Callable[[int], bytes], size: int) -> bytes:
    pieces = []
    while size:
        pieces.append(read(min(size, 1 << 18)))
        if not pieces[-1]:
            raise EOFError
        size -= len(pieces[-1])
    return b"".join(pieces)
