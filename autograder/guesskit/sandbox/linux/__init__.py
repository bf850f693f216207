"""Linux's guards: Landlock for files, seccomp for system calls, and namespaces for quotas."""

import os
import re


def kernel_version() -> list[int]:
    """Return the running kernel's major and minor version, such as [5, 14]."""
    return [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]]
