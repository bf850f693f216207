"""Read the code out of a web page: a notebook's HTML export, a saved tab, an LMS's text box."""

import re
from html.parser import HTMLParser

from guesskit.intake.prose import cells_in
from guesskit.program.cells import Cell

# The classes of a code cell's editor in nbconvert, JupyterLab, Notebook 6 and Colab.
_EDITORS = {"hl-ipython3", "hl-python", "cm-content", "CodeMirror-code", "view-lines"}
_BLOCKS = {"p", "div", "pre", "li", "tr", "h1", "h2", "h3", "h4"}
_UNSEEN = {"script", "style", "title"}


def looks_like_page(text: str) -> bool:
    return re.match(r"\s*<(?:!|\?xml|(?:html|head|body|meta|div|pre|p)\b)", text, re.I) is not None


class Page(HTMLParser):
    """The text that a browser would show, and the part of it that stands in code editors."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self._shown: list[str] = []
        self._editors: list[str] = []
        self._editor_start = self._editor_depth = 0
        self._unseen = False
        self.feed(html)
        self.close()

    @property
    def text(self) -> str:
        return "".join(self._shown)

    def cells(self) -> list[Cell]:
        sources = [text.replace("\xa0", " ").replace("\u200b", "") for text in self._editors]
        cells = [Cell(number, source) for number, source in enumerate(sources, start=1)]
        return cells or cells_in(self.text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._unseen = self._unseen or tag in _UNSEEN
        if tag == "br":
            self._shown.append("\n")
        elif tag in _BLOCKS:
            self._end_line()
        if tag == "div" and self._editor_depth:
            self._editor_depth += 1
        elif tag == "div" and _EDITORS & set((dict(attrs).get("class") or "").split()):
            self._editor_start, self._editor_depth = len(self._shown), 1

    def handle_endtag(self, tag: str) -> None:
        self._unseen = self._unseen and tag not in _UNSEEN
        if tag in _BLOCKS:
            self._end_line()
        if tag == "div" and self._editor_depth:
            self._editor_depth -= 1
            if not self._editor_depth:
                self._editors.append("".join(self._shown[self._editor_start :]).strip("\n"))

    def handle_data(self, data: str) -> None:
        if data and not self._unseen:
            self._shown.append(data)

    def _end_line(self) -> None:
        if self._shown and not self._shown[-1].endswith("\n"):
            self._shown.append("\n")
