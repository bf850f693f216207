"""Carry out what students ask for, in a notebook or in a terminal.

`notebook` has the calls, such as check() and hint(). `check`, `lesson_source`, `update` and `reset`
have the commands that work on a student's folder. `submit` hands work in to a course server.
"""
