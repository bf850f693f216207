"""Run student code in child processes that the operating system confines.

The checking process gets each child from `launcher`, talks to it through `child`, and limits it
with `meter`. Children fork from a clean process, the `zygote`. Each one switches on a
`confinement`, which `linux` and `macos` extend with their system's guards. `probe` tests that the
guards hold, and `guards` tells the user which ones are missing.
"""
