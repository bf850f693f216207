// Typed work survives a reload, a closed tab, a second tab and a frozen one, and the stop button
// works. This file joins the parts.

import { keepInAddress } from "./address.js";
import { addDownload } from "./download.js";
import { allowInterrupts } from "./interrupt.js";
import { keep } from "./keeper.js";
import { showNotices } from "./notices.js";
import { rescueDrafts } from "./rescue.js";
import { onChangeElsewhere } from "./tabs.js";
import { inTurn } from "./turns.js";
import { repairLateWrites } from "./writes.js";

// For what no event announces: outputs, a tab that was closed, a file that Python or an upload wrote.
const ROUND_MS = 2000;
const LONGEST_WAIT_MS = 10_000; // for storage that does not answer

async function activate(app) {
  const keepers = new Map();
  const createNew = (_widget, context) => {
    if (keepers.has(context)) return;
    keepers.set(context, keep(app, context));
    allowInterrupts(context.sessionContext);
    context.disposed.connect(() => keepers.delete(context));
  };
  for (const kind of ["Notebook", "Editor"]) app.docRegistry.addWidgetExtension(kind, { createNew });

  let waiting = false;
  const round = async () => {
    if (waiting) return;
    waiting = true;
    await inTurn(async () => {
      waiting = false;
      await repairLateWrites(app).catch(console.error);
      await rescueDrafts(app);
    }).catch(console.error);
    for (const settleSoon of keepers.values()) settleSoon();
  };
  setInterval(round, ROUND_MS);
  window.addEventListener("focus", round);
  onChangeElsewhere("saved", round);

  addDownload(app);
  keepInAddress(app);
  showNotices(app);
  // Documents open after this, so that none is first shown without its last words.
  await Promise.race([round(), new Promise((resolve) => setTimeout(resolve, LONGEST_WAIT_MS))]);
}

export default { id: "guesskit-site:keep-work", autoStart: true, activate };
