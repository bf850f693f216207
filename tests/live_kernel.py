"""A real Jupyter kernel, to which a test sends cells as JupyterLab does."""

from contextlib import contextmanager

from jupyter_client.manager import start_new_kernel


class Kernel:
    def __init__(self, client):
        self.client = client
        self.outputs = []  # the last cell's, as Jupyter's messages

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
        texts = (o.get("text") or o.get("ename") or o["data"]["text/plain"] for o in self.outputs)
        return " ".join(" ".join(texts).split())

    def _outputs(self, request):
        while True:
            message = self.client.get_iopub_msg(timeout=120)
            if message["parent_header"].get("msg_id") == request:
                if message["content"].get("execution_state") == "idle":
                    return
                if message["msg_type"] in ("stream", "display_data", "execute_result", "error"):
                    yield message["content"]


@contextmanager
def live_kernel():
    manager, client = start_new_kernel()
    try:
        yield Kernel(client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
