"""Show a repair's diff as HTML. It holds the fix, so only the instructor's pages may use this."""

from guesskit.reports.markup import escape

_TAGS = {"+": "ins", "-": "del", "@": "small"}


def diff_html(diff: str) -> str:
    """Return a unified diff with an element for each line, which diff.css colours."""
    lines = ((_TAGS.get(line[:1], "span"), line) for line in diff.rstrip("\n").split("\n"))
    body = "".join(f"<{tag}>{escape(line)}\n</{tag}>" for tag, line in lines)
    return f'<pre class="diff">{body}</pre>'
