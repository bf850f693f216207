// Tells the student that a second version was kept. Every tab shows it until one of them answers.
// It is no dialog, which the Enter key of somebody who is typing would close unread.

import { drop, names, onChangeElsewhere, put, read } from "./tabs.js";

const LOOK = `
  position: fixed; right: 24px; bottom: 40px; z-index: 900; max-width: min(30em, 80vw);
  padding: 4px 18px 16px; border: 2px solid var(--jp-warn-color1); border-radius: 8px;
  color: var(--jp-ui-font-color0); background: var(--jp-layout-color1);
  box-shadow: var(--jp-elevation-z6); font: 15px/1.45 var(--jp-ui-font-family);`;
const BUTTON_LOOK = "margin-right: 10px; padding: 5px 14px; font: inherit; cursor: pointer;";

const unstored = new Map(); // where localStorage takes no more
let box;

export function announceCopy(app, path, copy) {
  if (!put("notice", copy, path)) unstored.set(copy, path);
  show(app);
}

export function showNotices(app) {
  onChangeElsewhere("notice", () => show(app));
  show(app);
}

function element(tag, textContent, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent, ...properties });
}

function show(app) {
  box?.remove();
  const [copy] = [...unstored.keys(), ...names("notice").sort()];
  if (!copy) return;
  const path = unstored.get(copy) ?? read("notice", copy);
  const close = () => {
    unstored.delete(copy);
    drop("notice", copy);
    show(app);
  };
  const open = () => {
    close();
    app.commands.execute("docmanager:open", { path: copy, options: { mode: "split-right" } });
  };
  box = element("div", "", { role: "alert", style: LOOK });
  box.append(
    element("p", "Two versions of your work, and both are kept", { style: "font-weight: 600" }),
    element("p", `“${path}” was changed in two places at once, such as two browser tabs.`),
    element("p", `Keep working there. If anything is missing, copy it from “${copy}”.`),
    element("button", "Show the other version", { onclick: open, style: BUTTON_LOOK }),
    element("button", "OK", { onclick: close, style: BUTTON_LOOK }),
  );
  document.body.append(box);
}
