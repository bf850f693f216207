// Keeps one open document and its stored file in step.
//
// JupyterLab saves on a timer that slows down with the machine, lets one save overtake another, and
// answers a changed file with "Overwrite" or "Revert", each of which loses somebody's work. Here
// every key press leaves a draft, saves take turns, and a changed file is merged.

import { download } from "./download.js";
import { fileAt, setAside } from "./files.js";
import { showNotice } from "./notices.js";
import { claim, drop, put, read, uniqueName } from "./tabs.js";
import { inTurn } from "./turns.js";
import { contentOf, merge, same, showWork, workInFile, workInModel } from "./work.js";
import { readInTurn, writeInTurn } from "./writes.js";

const SAVE_AFTER_MS = 400;
const WARN_AFTER_MS = 10_000;

/** Take over the saving of this document. Returns a function that has it settled soon. */
export function keep(app, context) {
  const { model } = context;
  const format = model.cells ? "json" : "text";
  const saveNow = context.save.bind(context);
  const save = () => context.isDisposed || saveNow();
  // A document may be closed while it is being saved. JupyterLab would report that as an error.
  const showError = context._handleError?.bind(context);
  context._handleError = (...reason) => context.isDisposed || showError?.(...reason);
  const name = uniqueName();
  const release = claim("draft", name);

  let base; // the work in the stored file, when this tab last read or wrote it
  let stamp; // that file's time
  let created; // and when it came to be
  let sending; // the work in a save that is under way, which may or may not arrive
  let opened; // the document as it was opened, until it is first saved
  let touched = false;
  let noting = false;
  let timer;
  let queued = false;
  let warning; // the timer for the warning that typed work is not being saved
  let closeWarning;

  function agreeOn(work, file) {
    [base, stamp, created] = [work, file.last_modified, file.created];
  }

  // Starting Python writes its version into the notebook, which is no reason to store a copy: that
  // would hide the instructor's later corrections from a student who has only looked.
  function wholeText() {
    if (!model.cells) return model.toString();
    const { cells, metadata } = model.toJSON();
    return JSON.stringify([cells, { ...metadata, kernelspec: null, language_info: null }]);
  }

  function noteDraft() {
    if (context.isDisposed) return;
    const work = workInModel(model);
    if (same(work, base) && (!sending || same(work, sending))) {
      stopWarning();
      return drop("draft", name);
    }
    put("draft", name, { path: context.path, format, base, sending, work, time: Date.now() });
    timer ??= setTimeout(settleSoon, SAVE_AFTER_MS);
    warning ??= setTimeout(warn, WARN_AFTER_MS);
  }

  function warn() {
    const lines = [
      `“${context.path}” is not being saved`,
      "Close any other tab of this site that has stopped responding. Saving then goes on by itself.",
      "To be safe, download a copy now.",
    ];
    closeWarning = showNotice(lines, { Download: () => download(context), OK() {} });
  }

  function stopWarning() {
    clearTimeout(warning);
    closeWarning?.();
    warning = closeWarning = undefined;
  }

  function onChange() {
    touched = true;
    if (noting) return;
    noting = true;
    queueMicrotask(() => {
      noting = false;
      noteDraft();
    });
  }

  async function takeInChanges() {
    const { path } = context;
    // While this tab was frozen, another may have put its draft into the file.
    if (read("rescued", name)) {
      [base, stamp] = [read("rescued", name), undefined];
      noteDraft();
      drop("rescued", name);
    }
    const listed = await fileAt(app, path, format, false);
    if (!listed || listed.last_modified === stamp) return;
    const file = await readInTurn(app, path, format);
    if (!file || context.isDisposed) return;
    const theirs = workInFile(file.content);
    // A file that was deleted, or cleared with the browser's data, comes back as the blank lesson.
    const replaced = file.created !== created || new Date(file.last_modified) < new Date(stamp);
    const ours = workInModel(model);
    if (merge(base, ours, theirs).clash) await setAside(app, path, file.content);
    else if (replaced && !same(ours, theirs)) await setAside(app, path, contentOf(model));
    if (context.isDisposed) return;
    const { work } = merge(base, workInModel(model), theirs); // again: typing has not stopped
    const hadNews = touched && wholeText() !== opened; // such as outputs
    showWork(model, work, file.content);
    agreeOn(theirs, file);
    // A tab that only follows must not save, or two tabs would answer each other for ever.
    touched = hadNews || !same(work, theirs);
    opened = touched ? null : wholeText();
    noteDraft();
  }

  async function write() {
    sending = workInModel(model);
    touched = false;
    noteDraft();
    try {
      context.lastModifiedCheckMargin = Infinity; // changes are taken in already: no "File Changed"
      const isSaved = await writeInTurn({ path: context.path, format, base, work: sending }, save);
      if (context.isDisposed) return;
      opened = null;
      if (isSaved) {
        agreeOn(sending, context.contentsModel);
        stopWarning();
      } else {
        touched = model.dirty = true; // The next turn finds out what the file holds now.
      }
      put("saved", "", `${name} ${stamp}`);
    } catch (error) {
      touched = true;
      throw error;
    } finally {
      sending = undefined;
      noteDraft();
    }
  }

  async function settle(asked) {
    if (context.isDisposed) return;
    await takeInChanges();
    if (context.isDisposed || !context.canSave) return;
    if ((touched || asked) && wholeText() !== opened) return write();
    touched = model.dirty = false;
  }

  function settleSoon() {
    clearTimeout(timer);
    timer = undefined;
    if (queued || !base) return;
    queued = true;
    inTurn(() => {
      queued = false;
      return settle(false);
    }).catch(console.error);
  }

  const started = context.ready.then(() => {
    agreeOn(workInModel(model), context.contentsModel);
    opened = wholeText();
    model.contentChanged.connect(onChange);
    context.pathChanged.connect(noteDraft);
    settleSoon();
  });
  // The Save and Download buttons, Ctrl+S and JupyterLab's own timer all come through here.
  context.save = () => started.then(() => inTurn(() => settle(true)));
  context.disposed.connect(() => {
    drop("draft", name); // it is saved, deleted, or the student has chosen "Discard"
    drop("rescued", name);
    stopWarning();
    release();
  });
  return settleSoon;
}
