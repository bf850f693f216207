"""The pictures of the start lesson."""

from html import escape

from guesskit.drawing import INK, canvas, caption

_BLUE, _ORANGE, _GREEN = "#1d4ed8", "#b45309", "#047857"
_LETTER_WIDTH = 12


def function_picture():
    """A small function, with the name of each part."""
    left = 150
    parts = [_code(left, 84, "def ticket_price(adults, children):")]
    parts.append(_code(left + 4 * _LETTER_WIDTH, 118, "return 9 * adults + 5 * children"))
    for column, letters, y, colour, label, label_y in [
        (4, 12, 62, _BLUE, "name", 42),
        (17, 16, 62, _GREEN, "parameters: what goes in", 42),
        (11, 25, 96, _ORANGE, "the value that comes out", 142),
    ]:
        x, width = left + column * _LETTER_WIDTH, letters * _LETTER_WIDTH
        parts.append(_box(x - 2, y + 1, width + 4, 27, colour, "none"))
        parts.append(caption(x + width / 2, label_y + 6, label, colour))
    parts.append(_arrow(left - 6, left + 40, 112, INK))
    parts.append(caption(82, 108, "the body is", INK) + caption(82, 127, "indented", INK))
    return canvas(190, parts)


def print_and_return_picture():
    """Where a value goes: to the screen, or back to the caller."""
    parts = []
    for y, statement, colour, place, result in [
        (24, "print(10)", _BLUE, "the screen", "A person can read it. The program cannot use it."),
        (
            104,
            "return 10",
            _ORANGE,
            "the caller",
            "The program can store it, add to it or test it.",
        ),
    ]:
        parts.append(_box(24, y, 140, 56, colour, "#ffffff") + _code(40, y + 35, statement))
        parts.append(_arrow(172, 236, y + 28, colour))
        parts.append(caption(250, y + 22, f"goes to {place}", colour, "start", weight="bold"))
        parts.append(caption(250, y + 45, result, INK, "start"))
    return canvas(184, parts)


def _code(x, y, code):
    return (
        f'<text x="{x}" y="{y}" font-family="monospace" font-size="20" fill="{INK}" '
        f'textLength="{len(code) * _LETTER_WIDTH}">{escape(code)}</text>'
    )


def _box(x, y, width, height, colour, fill):
    return (
        f'<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="6" fill="{fill}" '
        f'stroke="{colour}" stroke-width="1.5"/>'
    )


def _arrow(start, end, y, colour):
    return (
        f'<path d="M{start} {y}H{end}m-8 -6l8 6l-8 6" fill="none" stroke="{colour}" '
        'stroke-width="2"/>'
    )
