// The Download button. It gives what is on the page, so it works even when nothing can be saved.

import { contentOf } from "./work.js";

const SAVE_WAIT_MS = 1500;

export function addDownload(app) {
  const current = () => app.shell.currentWidget?.context;
  app.commands.addCommand("guesskit:download", { execute: () => current() && download(current()) });
}

export async function download(context) {
  // Saving first takes in what another tab has typed.
  const waited = new Promise((resolve) => setTimeout(resolve, SAVE_WAIT_MS));
  await Promise.race([context.save().catch(console.error), waited]);
  const content = contentOf(context.model);
  const text = typeof content === "string" ? content : JSON.stringify(content, null, 1);
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  const name = context.path.split("/").pop();
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
