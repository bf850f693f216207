// Puts into its file what a tab had no time to save before it was closed or reloaded.

import { fileAt, setAside, writeFile } from "./files.js";
import { abandonedDrafts, drop, put, read } from "./tabs.js";
import { merge, same, withWork, workInFile } from "./work.js";

const EMPTY = { json: { nbformat: 4, nbformat_minor: 5, metadata: {}, cells: [] }, text: "" };

export async function rescueDrafts(app) {
  for (const name of (await abandonedDrafts()).sort()) {
    try {
      const draft = read("draft", name);
      if (draft) await rescue(app, draft);
      drop("draft", name);
      put("saved", "", name);
    } catch (error) {
      console.error(error); // the draft stays for the next round
    }
  }
}

async function rescue(app, { path, format, base, sending, work }) {
  const file = await fileAt(app, path, format);
  if (!file) {
    // The instructor has withdrawn the lesson, or another tab has moved it. Its folder may be gone.
    const name = path.split("/").pop();
    const taken = await fileAt(app, name, format);
    const content = withWork(EMPTY[format], work);
    return taken ? setAside(app, name, content) : writeFile(app, name, content);
  }
  const stored = workInFile(file.content);
  const merged = merge(sending && same(sending, stored) ? sending : base, work, stored);
  if (merged.clash) await setAside(app, path, file.content);
  if (!same(merged.work, stored)) await writeFile(app, path, withWork(file.content, merged.work));
}
