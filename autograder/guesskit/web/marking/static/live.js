"use strict";
// Refresh a page whose `main` has `data-live`. Only what differs is changed, which keeps the focus and the scroll position.

const LIVE_SECONDS = 5;
const SET_BY_THE_BROWSER = ["open", "tabindex"];

// Make a node and its children the same as a fresh copy. A child with an id is found wherever it has moved.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    if (SET_BY_THE_BROWSER.includes(name)) continue;
    if (fresh.hasAttribute(name)) old.setAttribute(name, fresh.getAttribute(name));
    else old.removeAttribute(name);
  }
  // A link or a button never turns into another one, because it may have the focus.
  const keyOf = (node) => [node.nodeName, ...["id", "href", "aria-label"].map((name) => node.getAttribute?.(name))].join();
  const spare = new Map();
  for (const child of old.childNodes) spare.set(keyOf(child), spare.get(keyOf(child)) ?? []).get(keyOf(child)).push(child);
  const children = [...fresh.childNodes].map((child) => {
    const match = spare.get(keyOf(child))?.shift();
    if (match) patch(match, child);
    return match ?? child;
  });
  for (const child of [...spare.values()].flat()) child.remove();
  children.forEach((child, index) => old.childNodes[index] === child || old.insertBefore(child, old.childNodes[index]));
}

async function refreshLive() {
  const page = $("#page");
  const isFree = () => page.isConnected && !busy && !$("dialog[open]") && getSelection().isCollapsed;
  if (!$("main[data-live]") || document.hidden || !isFree()) return;
  const response = await fetch(location.href);
  const fresh = $("#page", new DOMParser().parseFromString(await response.text(), "text/html"));
  if (!fresh || !isFree()) return;
  const focused = document.activeElement;
  patch(page, fresh);
  if (focused === document.activeElement) return;
  const match = [...page.querySelectorAll("main a")].find((link) => link.href === focused.href);
  (focused.isConnected ? focused : (match ?? $("main"))).focus({ preventScroll: true });
}

// If the server does not answer, `reportPresence` says so.
(async () => {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, LIVE_SECONDS * 1000));
    await refreshLive().catch(() => {});
  }
})();
