// Gives the stop button an effect. By itself, JupyterLite only cancels the cells that have not begun.

import { showNotice } from "./notices.js";

const INTERRUPT = "\x03guesskit:interrupt"; // lite_kernel.py turns this answer into KeyboardInterrupt.
const STOP_WAIT_MS = 1500;

export function allowInterrupts(sessionContext) {
  const adopt = (kernel) => kernel && watch(sessionContext, kernel);
  sessionContext.kernelChanged.connect((_, { newValue }) => adopt(newValue));
  adopt(sessionContext.session?.kernel);
}

function watch(sessionContext, kernel) {
  let question; // the header of the input() that is waiting
  let timer;
  let closeNotice;

  kernel.anyMessage.connect((_, { msg }) => {
    if (msg.channel !== "stdin") return;
    question = msg.header.msg_type === "input_request" ? msg.header : undefined;
  });
  const stopAdvising = () => {
    clearTimeout(timer);
    closeNotice?.();
  };
  kernel.disposed.connect(stopAdvising);
  kernel.statusChanged.connect((_, status) => {
    if (status === "busy") return;
    question = undefined;
    stopAdvising();
  });

  function adviseRestart() {
    const lines = [
      "This cell cannot be interrupted",
      "In a browser, only a restart stops a cell that is computing. Your code stays on the page.",
      "Afterwards, catch up with Run → Run All Above Selected Cell.",
    ];
    const buttons = { "Restart the kernel": () => sessionContext.restartKernel(), "Keep waiting"() {} };
    closeNotice = showNotice(lines, buttons);
  }

  const cancelWaitingCells = kernel.interrupt.bind(kernel);
  kernel.interrupt = async () => {
    stopAdvising();
    await cancelWaitingCells();
    if (question) kernel.sendInputReply({ status: "ok", value: INTERRUPT }, question);
    if (kernel.status === "busy") timer = setTimeout(adviseRestart, STOP_WAIT_MS);
  };
}
