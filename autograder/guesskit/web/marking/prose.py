"""Render the Markdown of a notebook's text cells, so that nothing in it can run or be fetched.

HTML stays text. A link shows its address, and cannot be clicked. A picture shows its description,
since the pages show a cell's own pictures below it. Formulas become MathML, which browsers draw.
"""

import html
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any
from xml.etree.ElementTree import Element

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.dollarmath.index import dollarmath_plugin

from guesskit.course.lessons.cells import without_pictures
from guesskit.reports.markup import printable

_LONGEST_TEXT, _LONGEST_FORMULA = 20_000, 2_000
_MACRO = re.compile(r"\\(def|(re)?new|Declare)")  # A macro may expand without end.
_LAYOUT = {"accent", "display", "fence", "form", "linethickness", "mathvariant", "stretchy"}


@lru_cache(maxsize=1024)
def render_markdown(text: str) -> Markup:
    text = printable(without_pictures(text))
    text = f"{text[:_LONGEST_TEXT]}…" if len(text) > _LONGEST_TEXT else text
    return Markup(_markdown().render(text))


@cache
def _markdown() -> MarkdownIt:
    markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    dollarmath_plugin(markdown, allow_labels=False, allow_digits=False, double_inline=True)
    for name in ("math_inline", "math_inline_double", "math_block"):
        markdown.add_render_rule(name, _formula)
    markdown.add_render_rule("link_close", _link_address)
    markdown.add_render_rule("image", _picture_description)
    # A cell's headings are not the page's, and the page's policy allows no style on a table cell.
    tags = {"heading_open": '<p class="heading">', "heading_close": "</p>", "link_open": ""}
    for name, tag in (tags | {"th_open": "<th>", "td_open": "<td>"}).items():
        markdown.add_render_rule(name, lambda *_, tag=tag: tag)
    return markdown


def _link_address(_: object, tokens: Sequence[Token], index: int, *__: Any) -> str:
    link = next(token for token in reversed(tokens[:index]) if token.type == "link_open")
    address = html.escape(str(link.attrs["href"]))
    return "" if link.markup == "autolink" else f' <span class="quiet">({address})</span>'


def _picture_description(_: object, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return f'<span class="quiet">[picture: {html.escape(tokens[index].content)}]</span>'


def _formula(_: object, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Return a formula as MathML, or as it was typed if it cannot be converted."""
    from latex2mathml.converter import convert_to_element

    token = tokens[index]
    typed = f"<code>{html.escape(token.markup + token.content + token.markup)}</code>"
    if len(token.content) > _LONGEST_FORMULA or _MACRO.search(token.content):
        return typed
    try:
        display = "inline" if token.type == "math_inline" else "block"
        return _mathml(convert_to_element(token.content, display=display))
    except Exception:  # The converter's errors have no common class.
        return typed


def _mathml(element: Element) -> str:
    """Write an element as HTML. The converter's own writer does not escape the formula's text."""
    kept = (f' {k}="{html.escape(v)}"' for k, v in element.attrib.items() if k in _LAYOUT)
    inside = html.escape(html.unescape(element.text or "")) + "".join(map(_mathml, element))
    return f"<{element.tag}{''.join(kept)}>{inside}</{element.tag}>"
