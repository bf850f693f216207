// Keeps newer work from being lost to a late write, by a tab that froze and lost its turn.
//
// A tab notes what it is about to write. While that note lasts, the other tabs note what they
// write to the same file. If the file then holds the late write, their newer work is put back.

import { fileAt, setAside, writeFile } from "./files.js";
import { claim, drop, isClaimed, names, put, read, uniqueName } from "./tabs.js";
import { hasTurn } from "./turns.js";
import { merge, same, withWork, workInFile } from "./work.js";

const writesTo = (path) => names("write").filter((name) => read("write", name)?.path === path);

/** Replace `base` with `work` by calling `save`. Returns false if the turn was lost meanwhile. */
export async function writeInTurn({ path, format, base, work }, save) {
  const name = uniqueName();
  const release = claim("write", name);
  try {
    put("write", name, { path, format, base, work });
    if (!(await hasTurn())) return false;
    await save();
    if (!(await hasTurn())) return false;
    drop("write", name);
    for (const late of writesTo(path)) put("newer", late, work);
    return true;
  } finally {
    release();
  }
}

/** Read a file as `fileAt` does, after repairing it if a late write has replaced newer work. */
export async function readInTurn(app, path, format) {
  const file = await fileAt(app, path, format);
  for (const name of file ? writesTo(path) : []) {
    const [late, newer] = [read("write", name), read("newer", name)];
    if (!late || !newer || !same(late.work, workInFile(file.content))) continue;
    if (same(newer, late.work)) continue;
    await mergeIntoFile(app, { path, format, base: late.base, work: newer }, file);
    forget(name);
    return fileAt(app, path, format);
  }
  return file;
}

/** Add to a stored file the changes from `base` to `work`. Throws if the turn was lost. */
export async function mergeIntoFile(app, { path, format, base, work }, file) {
  const stored = workInFile(file.content);
  const merged = merge(base, work, stored);
  if (merged.clash) await setAside(app, path, file.content);
  if (same(merged.work, stored)) return;
  const save = () => writeFile(app, path, withWork(file.content, merged.work));
  if (!(await writeInTurn({ path, format, base: stored, work: merged.work }, save))) {
    throw Error("Another tab has taken over the saving.");
  }
}

/** Repair the files that no tab has open, and forget the writes that can no longer arrive. */
export async function repairLateWrites(app) {
  for (const name of names("write")) {
    const isOver = !(await isClaimed("write", name));
    const late = read("write", name);
    if (late && read("newer", name)) await readInTurn(app, late.path, late.format);
    if (isOver) forget(name);
  }
}

function forget(name) {
  drop("write", name);
  drop("newer", name);
}
