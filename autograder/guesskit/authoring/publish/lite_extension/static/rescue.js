// Puts into its file what a tab had no time to save before it was closed, reloaded or froze.

import { fileAt, setAside, writeFile } from "./files.js";
import { drop, isClaimed, isClaimedHere, names, put, read } from "./tabs.js";
import { same, withWork, workInFile } from "./work.js";
import { mergeIntoFile, readInTurn } from "./writes.js";

const EMPTY = { json: { nbformat: 4, nbformat_minor: 5, metadata: {}, cells: [] }, text: "" };
const FROZEN_AFTER_MS = 3000; // A tab that responds saves its draft far sooner.

export async function rescueDrafts(app) {
  for (const name of names("draft").sort()) {
    if (isClaimedHere("draft", name)) continue;
    try {
      const isOpen = await isClaimed("draft", name);
      const draft = read("draft", name);
      if (!draft || (isOpen && !(Date.now() - draft.time > FROZEN_AFTER_MS))) continue;
      if (!same(draft.work, read("rescued", name) ?? [])) {
        await rescue(app, draft, read("rescued", name));
        put("saved", "", `${name} ${draft.time}`);
      }
      // A frozen tab may wake up, and must then know how much of its work is in the file.
      if (isOpen && put("rescued", name, draft.work)) continue;
      for (const kind of ["draft", "rescued"]) drop(kind, name);
    } catch (error) {
      console.error(error); // the draft stays for the next round
    }
  }
}

async function rescue(app, { path, format, base, sending, work }, rescued) {
  const file = await readInTurn(app, path, format);
  if (!file) {
    // The instructor has withdrawn the lesson, or another tab has moved it. Its folder may be gone.
    const name = path.split("/").pop();
    const taken = await fileAt(app, name, format);
    const content = withWork(EMPTY[format], work);
    return taken ? setAside(app, name, content) : writeFile(app, name, content);
  }
  const arrived = sending && same(sending, workInFile(file.content));
  await mergeIntoFile(app, { path, format, base: arrived ? sending : (rescued ?? base), work }, file);
}
