"""No command drops a repeated option silently."""

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from guesskit.cli.app import application


def options(command, words=()):
    """Yield every option of every command, with the words that name its command."""
    yield from ((words, p) for p in command.params if p.param_type_name == "option")
    for name, inner in getattr(command, "commands", {}).items():
        yield from options(inner, (*words, name))


OPTIONS = list(options(get_command(application())))


def test_every_stage_option_may_be_repeated():
    stages = {words: option.multiple for words, option in OPTIONS if "--stage" in option.opts}
    assert {("grade",), ("export", "gradescope")} <= stages.keys()
    assert [words for words, is_repeatable in stages.items() if not is_repeatable] == []


@pytest.mark.slow
def test_every_other_option_refuses_a_second_value(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app, tried = application(), set()
    for words, option in OPTIONS:
        name = option.opts[0]
        if option.multiple or (option.is_flag and not option.secondary_opts):
            continue
        twice = [name, *option.secondary_opts] if option.is_flag else [name, "1", f"{name}=2"]
        result = CliRunner().invoke(app, [*words, *twice])
        assert (result.exit_code, words) == (2, words)
        assert f"Error: {name}" in result.output and "is given twice" in result.output
        tried.add((*words, name))
    assert {("grade", "--teams"), ("grade", "--out"), ("export", "canvas", "--course")} <= tried


@pytest.mark.parametrize(
    "words",
    [
        ["--out", "a", "--out=a", "--teams", "--teams"],
        ["--out", "--out", "--roster", "--out"],  # the second and the last are values
        ["--out", "a", "--", "--out", "b"],
    ],
)
def test_what_only_looks_like_a_conflict_passes(words):
    result = CliRunner().invoke(application(), ["grade", "--help", *words])
    assert (result.exit_code, "Usage:" in result.output) == (0, True)
