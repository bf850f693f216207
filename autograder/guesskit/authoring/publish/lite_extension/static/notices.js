// Shows notices in a corner of the page. A notice is no dialog, which the Enter key of somebody who
// is typing would close unread.

import { drop, names, onChangeElsewhere, put, read } from "./tabs.js";

const LOOK = `
  position: fixed; right: 24px; bottom: 40px; z-index: 900; max-width: min(30em, 80vw);
  padding: 4px 18px 16px; border: 2px solid var(--jp-warn-color1); border-radius: 8px;
  color: var(--jp-ui-font-color0); background: var(--jp-layout-color1);
  box-shadow: var(--jp-elevation-z6); font: 15px/1.45 var(--jp-ui-font-family);`;
const BUTTON_LOOK = "margin-right: 10px; padding: 5px 14px; font: inherit; cursor: pointer;";

function element(tag, textContent, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent, ...properties });
}

/** Show a title and some lines, with a button for each action. Returns a function that closes it. */
export function showNotice([title, ...lines], actions) {
  const box = element("div", "", { role: "alert", style: LOOK });
  box.append(element("p", title, { style: "font-weight: 600" }));
  box.append(...lines.map((line) => element("p", line)));
  for (const [label, action] of Object.entries(actions)) {
    const onclick = () => {
      box.remove();
      action();
    };
    box.append(element("button", label, { onclick, style: BUTTON_LOOK }));
  }
  document.body.append(box);
  return () => box.remove();
}

const unstored = new Map(); // where localStorage takes no more
let closeShown;

/** Say that a second version was kept. Every tab shows this until one of them answers. */
export function announceCopy(app, path, copy) {
  if (!put("notice", copy, path)) unstored.set(copy, path);
  showNextCopy(app);
}

export function showNotices(app) {
  onChangeElsewhere("notice", () => showNextCopy(app));
  showNextCopy(app);
}

function showNextCopy(app) {
  closeShown?.();
  const [copy] = [...unstored.keys(), ...names("notice").sort()];
  if (!copy) return;
  const path = unstored.get(copy) ?? read("notice", copy);
  const close = () => {
    unstored.delete(copy);
    drop("notice", copy);
    showNextCopy(app);
  };
  const open = () => {
    close();
    app.commands.execute("docmanager:open", { path: copy, options: { mode: "split-right" } });
  };
  const lines = [
    "Two versions of your work, and both are kept",
    `“${path}” was changed in two places at once, such as two browser tabs.`,
    `Keep working there. If anything is missing, copy it from “${copy}”.`,
  ];
  closeShown = showNotice(lines, { "Show the other version": open, OK: close });
}
