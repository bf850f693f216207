"""What confines a child process, and which of those guards this machine lacks."""

import sys
from typing import Any


def confine(limits: dict[str, Any], scratch: str) -> None:
    """In the child, before any student code."""
    if sys.platform != "win32":
        import resource

        memory = limits["memory_mb"] * 2**20
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))


def missing_guards() -> list[str]:
    """A sentence for each guard that is not available here."""
    return ["Student code can read and write your files, and use the network."]
