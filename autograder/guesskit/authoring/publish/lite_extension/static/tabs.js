// What the tabs of one site share: small records in localStorage, and locks that say whose they are.
// localStorage is written at once, so a record outlives a tab that closes in the next instant.

// One host may serve several courses. The 1 is the version of the records' format.
const PREFIX = `guesskit:1:${new URL("../../..", import.meta.url).pathname}:`;
export const keyOf = (kind, name) => `${PREFIX}${kind}:${name}`;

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

export const uniqueName = () => `${Date.now()}-${Math.random().toString(36).slice(2)}`;

const claimedHere = new Set();

/** Mark a record as looked after, until the returned function is called or the tab is gone. */
export function claim(kind, name) {
  const key = keyOf(kind, name);
  let release;
  const released = new Promise((resolve) => (release = resolve));
  navigator.locks?.request(key, () => released);
  claimedHere.add(key);
  return () => {
    claimedHere.delete(key);
    release();
  };
}

export const isClaimedHere = (kind, name) => claimedHere.has(keyOf(kind, name));

export async function isClaimed(kind, name) {
  if (isClaimedHere(kind, name)) return true;
  const locks = await navigator.locks?.query();
  return Boolean(locks?.held.some((lock) => lock.name === keyOf(kind, name)));
}
