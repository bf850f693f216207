"""A cell with syntax errors keeps its other statements."""

from guesskit.program import syntax


def test_errors_and_statements_keep_their_lines():
    text = 'a = 1\n\nb = (1,\n     2]\nif a:\nc = """one\ntwo"""\nd = [\n'
    statements, broken = syntax.parse_cell(text)
    assert [(node.lineno, node.end_lineno) for node in statements] == [(1, 1), (6, 7)]
    assert [one.line for one in broken] == [4, 5, 8]
    assert broken[0].message.endswith("on line 3")
    assert broken[1].message.endswith("on line 5")


def test_brackets_that_are_never_closed_cost_a_few_tries_each(monkeypatch):
    texts, parse = [], syntax.parse
    monkeypatch.setattr(syntax, "parse", lambda text: texts.append(text) or parse(text))
    statements, broken = syntax.parse_cell("x = (\n" * 1000 + "def f():\n    return 1\n")
    assert [(node.name, node.lineno) for node in statements] == [("f", 1001)]
    assert len(broken) == 1000
    assert len(texts) < 12_000
