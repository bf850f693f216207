// Keeps one open document and its stored file in step.
//
// JupyterLab saves on a timer that slows down with the machine, lets one save overtake another, and
// answers a changed file with "Overwrite" or "Revert", each of which loses somebody's work. Here
// every key press leaves a draft, saves take turns, and a changed file is merged.

import { fileAt, setAside } from "./files.js";
import { claim, drop, inTurn, put } from "./tabs.js";
import { merge, same, showWork, workInFile, workInModel } from "./work.js";

const SAVE_AFTER_MS = 400;

const contentOf = (model) => (model.cells ? model.toJSON() : model.toString());

/** Take over the saving of this document. Returns a function that has it settled soon. */
export function keep(app, context) {
  const { model } = context;
  const format = model.cells ? "json" : "text";
  const save = context.save.bind(context);
  const name = `${Date.now()}-${Math.random().toString(36).slice(2)}`;
  const release = claim(name);

  let base; // the work in the stored file, when this tab last read or wrote it
  let stamp; // that file's time
  let created; // and when it came to be
  let sending; // the work in a save that is under way, which may or may not arrive
  let opened; // the document as it was opened, until it is first saved
  let touched = false;
  let noting = false;
  let timer;
  let queued = false;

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
    if (same(work, base) && (!sending || same(work, sending))) return drop("draft", name);
    put("draft", name, { path: context.path, format, base, sending, work });
    timer ??= setTimeout(settleSoon, SAVE_AFTER_MS);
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
    const listed = await fileAt(app, path, format, false);
    if (!listed || listed.last_modified === stamp) return;
    const file = await fileAt(app, path, format);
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
      await save();
      if (context.isDisposed) return;
      agreeOn(sending, context.contentsModel);
      opened = null;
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
    release();
  });
  return settleSoon;
}
