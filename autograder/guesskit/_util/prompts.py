"""Hide the input() box that JupyterLab leaves open when a waiting cell is interrupted."""

# ipykernel says this when it is interrupted inside input(). No other interrupt leaves a box.
_WHILE_ASKING = "Interrupted by user"
# A kernel cannot withdraw its question, and clearing the cell would erase the game too. Only the
# first box is hidden: a later one belongs to an input() that is still waiting.
_HIDE_BOX = """<style class="gk-stopped">
.jp-OutputArea:has(.gk-stopped) > :nth-child(1 of .jp-OutputArea-stdin-item),
.jp-OutputArea-child:has(.gk-stopped) { display: none; }
</style>"""


def hide_abandoned_prompt(stop: BaseException) -> None:
    """Hide the input() box that the interrupt `stop` has left open in a notebook, if any."""
    if str(stop) == _WHILE_ASKING:
        from IPython.display import display

        display({"text/plain": "", "text/html": _HIDE_BOX}, raw=True)  # type: ignore[no-untyped-call]
