"""A real Jupyter kernel, to which a test sends cells as JupyterLab does."""

from contextlib import contextmanager

from jupyter_client.manager import start_new_kernel

_SHOWN = ("stream", "display_data", "execute_result", "error")


class Kernel:
    def __init__(self, client):
        self.client = client
        self.outputs = []  # the last cell's, as Jupyter's messages

    def answer(self, cell, *answers):
        """Run a cell that asks questions. An answer may be a function, which is called when asked.

        It returns what the cell shows. `questions` then has the requests for input.
        """
        messages, waiting, self.questions = [], list(answers), []

        def reply(request):
            self.questions.append(request["content"])
            answer = waiting.pop(0)
            self.client.input(answer() if callable(answer) else answer)

        hooks = {"output_hook": messages.append, "stdin_hook": reply}
        self.client.execute_interactive(cell, allow_stdin=True, timeout=120, **hooks)
        assert not waiting
        self.outputs = [m["content"] for m in messages if m["msg_type"] in _SHOWN]
        return self._text()

    def run(self, *cells, cell_id=None):
        """Run the cells, and return what the last one shows, with single spaces."""
        for cell in cells:
            content = {"code": cell, "silent": False, "allow_stdin": False, "stop_on_error": False}
            request = self.client.session.msg(
                "execute_request", content, metadata={"cellId": cell_id}
            )
            self.client.shell_channel.send(request)
            self.outputs = list(self._outputs(request["header"]["msg_id"]))
            self.client.get_shell_msg(timeout=120)
        return self._text()

    def _text(self):
        texts = (o.get("text") or o.get("ename") or o["data"]["text/plain"] for o in self.outputs)
        return " ".join(" ".join(texts).split())

    def _outputs(self, request):
        while True:
            message = self.client.get_iopub_msg(timeout=120)
            if message["parent_header"].get("msg_id") == request:
                if message["content"].get("execution_state") == "idle":
                    return
                if message["msg_type"] in _SHOWN:
                    yield message["content"]


@contextmanager
def live_kernel():
    manager, client = start_new_kernel()
    try:
        yield Kernel(client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
