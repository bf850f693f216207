"""The process that student code runs in: it loads one exercise, and answers requests about it."""

import json
import marshal
import os
import signal
import sys
from types import ModuleType
from typing import Any

from guesskit.runtime import loader, stand_ins
from guesskit.runtime.runner import Message, Runner
from guesskit.sandbox import channel
from guesskit.sandbox.confinement import Confinement

_dumps = json.JSONEncoder(separators=(",", ":")).encode
# Python cannot interrupt one long built-in call, such as sum(range(10**12)). The kernel can.
_GRACE_SECONDS = 1.0


def serve(incoming: int, outgoing: int, confinement: Confinement) -> None:
    """Answer requests until the checking process hangs up. The first must be "load"."""

    def receive() -> Any:
        return marshal.loads(channel.receive(lambda size: os.read(incoming, size)))

    def send(message: Message) -> None:
        channel.send(lambda data: os.write(outgoing, data), _dumps(message).encode())

    def ask(question: Message) -> Any:
        send({"ask": question})
        return receive()

    main = sys.modules["__main__"] = ModuleType("__main__")
    runner = Runner(vars(main))
    runner.ask = ask
    try:
        request = receive()
        try:
            _prepare(request, confinement)
        except Exception as error:
            send({"unready": f"{type(error).__name__}: {error}"})
            return
        send({"ready": True})  # after this, any message may be the student's
        _kill_when_stuck(runner, request["limits"])
        with runner.running(request["limits"]):
            runner.around.chance.start(0)
            reply = loader.load(runner, request, lambda index: send({"step": index}))
        while True:
            send({"reply": reply})
            request = receive()
            _kill_when_stuck(runner, request["limits"])
            reply = runner.handle(request)
    except (EOFError, BrokenPipeError):
        return


def _prepare(request: Message, confinement: Confinement) -> None:
    given = ModuleType(request["given_name"])
    exec(request["given_code"], vars(given))
    stand_ins.install(given)
    confinement.confine(request["limits"])


def _kill_when_stuck(runner: Runner, limits: Message) -> None:
    """Set a timer whose signal ends this process. Each tick of the watchdog puts it off again."""
    if hasattr(signal, "setitimer"):
        seconds = limits["call_seconds"] + _GRACE_SECONDS

        def put_off() -> None:
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)

        runner.watchdog.on_tick = put_off
        put_off()
