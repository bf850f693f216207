// The files in the browser's storage, through JupyterLab's contents manager.

import { announceCopy } from "./notices.js";

/** `{content, last_modified}` in this format, "json" or "text", or null if there is no such file. */
export async function fileAt(app, path, format, content = true) {
  try {
    return await app.serviceManager.contents.get(path, { content, format });
  } catch (error) {
    if (error.response?.status === 404) return null;
    throw error;
  }
}

export function writeFile(app, path, content) {
  const format = typeof content === "string" ? "text" : "json";
  const type = format === "json" ? "notebook" : "file";
  return app.serviceManager.contents.save(path, { type, format, content });
}

/** Put a version that is about to be replaced into a file of its own, and tell the student. */
export async function setAside(app, path, content) {
  const [, stem, ending] = path.match(/^(.*?)(\.[^./]*)?$/s);
  for (let number = 1; ; number++) {
    const copy = `${stem} (other version${number > 1 ? ` ${number}` : ""})${ending ?? ""}`;
    if (await fileAt(app, copy, undefined, false)) continue;
    await writeFile(app, copy, content);
    return announceCopy(app, path, copy);
  }
}
