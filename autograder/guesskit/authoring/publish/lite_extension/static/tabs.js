// What the tabs of one site share: small records in localStorage, and turns at the files.
// localStorage is written at once, so a record outlives a tab that closes in the next instant.

// One host may serve several courses. The 1 is the version of the records' format.
const PREFIX = `guesskit:1:${new URL("../../..", import.meta.url).pathname}:`;
const keyOf = (kind, name) => `${PREFIX}${kind}:${name}`;

// Storage may be full or forbidden. Saving goes on then, and JupyterLab warns before a tab closes.
function orElse(fallback, action) {
  try {
    return action();
  } catch (error) {
    console.warn(error);
    return fallback;
  }
}

export function put(kind, name, record) {
  return orElse(false, () => {
    localStorage.setItem(keyOf(kind, name), JSON.stringify(record));
    return true;
  });
}

export const read = (kind, name) =>
  orElse(null, () => JSON.parse(localStorage.getItem(keyOf(kind, name))));

export const drop = (kind, name) => orElse(null, () => localStorage.removeItem(keyOf(kind, name)));

export function names(kind) {
  const start = keyOf(kind, "");
  const keys = orElse([], () => Object.keys(localStorage));
  return keys.filter((key) => key.startsWith(start)).map((key) => key.slice(start.length));
}

export function onChangeElsewhere(kind, action) {
  window.addEventListener("storage", ({ key }) => key?.startsWith(keyOf(kind, "")) && action());
}

let queue = Promise.resolve();

/** Run this when no tab is saving. Without HTTPS there are no locks, and only this tab waits. */
export function inTurn(action) {
  if (navigator.locks) return navigator.locks.request(keyOf("turn", ""), action);
  const done = queue.then(action);
  queue = done.catch(() => {});
  return done;
}

const claimedHere = new Set();

/** Mark a draft as looked after, until the returned function is called or the tab is gone. */
export function claim(name) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  navigator.locks?.request(keyOf("draft", name), () => released);
  claimedHere.add(name);
  return () => {
    claimedHere.delete(name);
    release();
  };
}

export async function abandonedDrafts() {
  const others = names("draft").filter((name) => !claimedHere.has(name));
  if (!others.length || !navigator.locks) return others;
  const { held } = await navigator.locks.query();
  return others.filter((name) => !held.some((lock) => lock.name === keyOf("draft", name)));
}
