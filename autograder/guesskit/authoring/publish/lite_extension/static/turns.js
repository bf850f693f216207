// Tabs take turns at the files. A tab that has frozen in its turn must not hold up the others, so
// it loses the turn. It may still wake up and finish its write, which writes.js then repairs.

import { keyOf, put, read, uniqueName } from "./tabs.js";

const TURN = keyOf("turn", "");
const PULSE_MS = 1000;
const MISSED_PULSES = 4;

let queue = Promise.resolve();

/** Run this when no tab is saving. Without HTTPS there are no locks, and only this tab waits. */
export function inTurn(action) {
  const done = queue.then(navigator.locks ? () => withLock(action) : action);
  queue = done.catch(() => {});
  return done;
}

async function withLock(action) {
  let done;
  const run = () => {
    clearInterval(watching);
    const pulse = () => put("pulse", "", uniqueName());
    const pulsing = setInterval(pulse, PULSE_MS);
    pulse();
    done = Promise.resolve().then(action);
    return done.catch(() => {}).finally(() => clearInterval(pulsing));
  };

  const patience = new AbortController();
  let [lastPulse, missed] = [read("pulse", ""), 0];
  const watching = setInterval(() => {
    const pulse = read("pulse", "");
    [lastPulse, missed] = [pulse, pulse === lastPulse ? missed + 1 : 0];
    if (missed >= MISSED_PULSES) patience.abort();
  }, PULSE_MS);

  // A request fails if it is given up, and also if the lock is taken away while the action runs.
  await navigator.locks.request(TURN, { signal: patience.signal }, run).catch(() => {});
  if (!done) await navigator.locks.request(TURN, { steal: true }, run).catch(() => {});
  return done ?? Promise.reject(Error("This tab could not get its turn to save."));
}

/** Tell whether the turn is still this tab's. */
export async function hasTurn() {
  if (!navigator.locks) return true;
  // Only a lock that this tab holds can tell by which id the browser knows this tab.
  const own = keyOf("tab", uniqueName());
  const { held } = await navigator.locks.request(own, () => navigator.locks.query());
  const holder = (name) => held.find((lock) => lock.name === name)?.clientId;
  return holder(TURN) === holder(own);
}
