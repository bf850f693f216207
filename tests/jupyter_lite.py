"""A browser tab on a guesskit site, and a student's hands on it."""

import re
from contextlib import contextmanager

from jupyter_lab import PATIENCE_MS, Notebook

# Starting Python takes longer than all else, and saving does not need it.
_NO_PYTHON = "window.Worker = class extends EventTarget { postMessage() {} terminate() {} }"
# A spinner is drawn without a graphics card here, all the while that Python starts or runs.
_NO_SPINNERS = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("*, ::before, ::after { animation-duration: 0s !important }");
    document.adoptedStyleSheets = [sheet];
}"""
_RUN_CELLS = """async cells => {
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    let shown = "";
    for (const code of cells) {
        const future = kernel.requestExecute({code, allow_stdin: false});
        future.onIOPub = ({content}) => shown += content.text ?? content.data?.["text/plain"] ?? "";
        const {content} = await future.done;
        if (content.status != "ok") throw Error(`${code}\\n${content.ename}: ${content.evalue}`);
    }
    return shown;
}"""
_HOLD_SAVES = """() => {
    const {contents} = jupyterapp.serviceManager;
    const save = contents.save.bind(contents);
    const go = new Promise(resolve => window.letSave = () => { delete contents.save; resolve(); });
    window.saveIsHeld = false;
    contents.save = async (...all) => {
        const saved = window.writeFirst && await save(...all);
        window.saveIsHeld = true;
        await go;
        return saved || save(...all);
    };
}"""


class Tab(Notebook):
    def __init__(self, context, python=False):
        self.page = context.new_page()
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("dialog", lambda dialog: dialog.accept())  # "Leave site?" Yes.
        self.page.add_init_script(_NO_SPINNERS)
        if not python:
            self.page.add_init_script(_NO_PYTHON)

    def visit(self, address, title):
        self.page.goto(address)
        self.page.get_by_role("link", name=title).click()

    def wait_for(self, state):
        condition = f"window.jupyterapp?.shell.currentWidget?.{state}"
        self.page.wait_for_function(condition, polling=100)

    def wait_until_open(self, path):
        self.page.wait_for_function("window.jupyterapp?.restored.then(() => true)", polling=100)
        self.wait_for(f"context?.path == {path!r}")
        named = "path => new URL(location).searchParams.get('path') == path"  # for a reload
        self.page.wait_for_function(named, arg=path, polling=100)
        self.wait_for("context.isReady")

    def wait_for_text(self, text):
        self.wait_for(f"context.model.toString().includes({text!r})")

    def wait_until_saved(self):
        self.wait_for("context.model.dirty === false")

    def command(self, name, **arguments):
        run = "([name, args]) => { jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(run, [name, arguments])

    def open(self, path):
        self.command("docmanager:open", path=path)
        self.wait_until_open(path)

    def text(self):
        return self.page.evaluate("jupyterapp.shell.currentWidget.context.model.toString()")

    def files(self):
        listing = "jupyterapp.serviceManager.contents.get('').then(d => d.content.map(f => f.name))"
        return self.page.evaluate(listing)

    def stored(self, path):
        get = "path => jupyterapp.serviceManager.contents.get(path, {content: true})"
        return str(self.page.evaluate(get, path)["content"])

    def type_in(self, start, text):
        """Type at the end of the code cell that starts like this."""
        self.go_to(start)
        self.page.keyboard.press("ControlOrMeta+End")
        self.page.keyboard.insert_text(text)

    def run_unseen(self, cells):
        """Run these in the kernel alone. Returns what they show, and raises if one fails."""
        return self.page.evaluate(_RUN_CELLS, cells)

    def hold_saves(self, written=False):
        """As on a very slow machine, a save hangs: before it is written, or just after."""
        self.page.evaluate("written => window.writeFirst = written", written)
        self.page.evaluate(_HOLD_SAVES)

    def wait_for_held_save(self):
        self.page.wait_for_function("saveIsHeld", polling=100)

    def let_save(self):
        self.page.evaluate("letSave()")

    def download(self):
        with self.page.expect_download() as download:
            toolbar = self.page.locator(".jp-NotebookPanel-toolbar:visible")
            toolbar.get_by_role("button", name=re.compile("download", re.I)).click()
        return download.value

    @contextmanager
    def frozen(self):
        """No script of the page runs meanwhile, as when one of them never ends."""
        session = self.page.context.new_cdp_session(self.page)
        session.send("Debugger.enable")
        session.send("Debugger.pause")
        yield
        session.detach()

    @contextmanager
    def slowed(self, rate):
        session = self.page.context.new_cdp_session(self.page)
        session.send("Emulation.setCPUThrottlingRate", {"rate": rate})
        yield
        session.send("Emulation.setCPUThrottlingRate", {"rate": 1})
