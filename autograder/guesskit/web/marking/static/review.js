"use strict";
// The server renders every page. This script adds keyboard shortcuts, sends forms, and swaps pages in.

const TAB = String(Math.random());
const HERE_SECONDS = 3;
const NO_ANSWER = "The server does not answer. Start <code>guesskit review</code> or <code>guesskit serve</code> again.";
const FIELD = "input, select, textarea";
const SHORTCUTS = "cfghijklmnpqrstuwxy";
const PAUSE_MS = 1000; // Keys that follow each other more closely are taken as one piece of text.
let busy = false;
let idle = Promise.resolve(); // This settles when the action that is running has ended.
let typedAhead = [];
let strayUntil = 0;

// Show lines of HTML in a box. The server has already escaped them.
function tell(box, lines) {
  const html = lines.map((line) => `<p>${line}</p>`).join("");
  if (box.dataset.html !== html) box.innerHTML = box.dataset.html = html;
}

function escaped(text) {
  return Object.assign(document.createElement("p"), { textContent: text }).innerHTML;
}

function say(lines, isWarning = false) {
  $("#said").classList.toggle("warned", isWarning);
  tell($("#said"), lines);
}

// Show a failure, with a button for each of the `actions`, which are functions under their labels.
function fail(lines, actions = {}, isUnsaved = false) {
  dropTypedAhead();
  const box = $("#failure");
  if (!isUnsaved && hasUnsaved()) return say(lines, true);
  tell(box, []);
  tell(box, lines);
  box.toggleAttribute("data-unsaved", isUnsaved);
  for (const [textContent, act] of Object.entries(actions)) {
    const onclick = () => busy || (tell(box, []), runExclusively(act));
    box.append(Object.assign(document.createElement("button"), { textContent, onclick }), " ");
  }
}

// A change that did not reach the server stays on the screen until the marker retries or discards it.
const hasUnsaved = () => Boolean($("#failure[data-unsaved] button"));

// Ignore keys for a moment, because the marker seems to be typing text while no field has the cursor.
function ignoreStrayKeys() {
  strayUntil = Date.now() + PAUSE_MS;
}

function dropTypedAhead() {
  if (typedAhead.splice(0).some((key) => "cgilms/".includes(key))) ignoreStrayKeys();
}

// Run one action at a time. Keys pressed meanwhile wait, but never mark work that was not yet shown.
async function runExclusively(act) {
  if (busy) return;
  const subject = $("main").dataset.subject;
  document.body.setAttribute("aria-busy", (busy = true));
  idle = (async () => act())().catch(reportError);
  await idle;
  document.body.setAttribute("aria-busy", (busy = false));
  const isNew = $("main").dataset.subject !== subject && !document.activeElement.matches(FIELD);
  const shortcuts = typedAhead.includes("/") ? typedAhead.slice(0, typedAhead.indexOf("/")) : typedAhead;
  if (isNew && shortcuts.some((key) => key.length === 1 && !"npuy.".includes(key))) {
    say([`<b>Not done:</b> ${escaped(typedAhead.join(" "))}. You pressed those keys before this page was shown.`], true);
    dropTypedAhead();
  }
  while (typedAhead.length && !busy) replay(typedAhead.shift());
  saveReasonSoon();
}

function replay(key) {
  const field = document.activeElement;
  if (!field.matches(FIELD)) return $("dialog[open]") || key.length > 1 || press(key);
  if (key === "Enter") return field.form.requestSubmit();
  if (key === "Escape") return field.closest("dialog") ? cancel(field.closest("dialog")) : field.blur();
  const next = fieldsOf(field.form)[fieldsOf(field.form).indexOf(field) + 1];
  if (key === "Tab") return next?.focus(), next?.select?.();
  if (!field.setRangeText || field.type === "checkbox") return;
  const { selectionStart: start, selectionEnd: end } = field;
  if (key === "Backspace") field.setRangeText("", start === end ? Math.max(start - 1, 0) : start, end, "end");
  else field.setRangeText(key, start, end, "end");
  keepDraft(field.form);
}

// Show the page at an address. Return whether it could be loaded.
async function load(address, how) {
  let response, text;
  try {
    response = await fetch(address);
    text = await response.text();
  } catch {
    return fail([NO_ANSWER]), false;
  }
  if (!response.ok) return fail([escaped(text)]), false;
  const fresh = new DOMParser().parseFromString(text, "text/html");
  const before = $("main").dataset;
  const isSame = response.url === location.href && how !== "back";
  const focused = [...$("#page").querySelectorAll("a, button")].indexOf(document.activeElement);
  const unfolded = [...document.querySelectorAll("details")].map((one) => one.open);
  const line = $("[data-place]:focus")?.dataset.place;
  const [dialog, field, scrolled] = [$("dialog[open]"), $(`:is(${FIELD}):focus`), $(".panel")?.scrollTop];
  if (!isSame && how !== "back") history.pushState({ from: before.kind }, "", response.url);
  document.title = fresh.title;
  $("#page").replaceWith($("#page", fresh));
  tell($("#company"), []);
  document.querySelectorAll("[data-saves-itself]").forEach((form) => fillIn(form));
  if (isSame && before.subject === $("main").dataset.subject) {
    document.querySelectorAll("details").forEach((one, index) => {
      if (one.closest(".sheet")) one.open ||= unfolded[index] ?? false;
    });
    $(".panel")?.scrollTo(0, scrolled);
    const again = lines().find((one) => one.dataset.place === line);
    (again ?? $("#page").querySelectorAll("a, button")[focused])?.focus({ preventScroll: true });
    if (dialog && $("form", dialog)) reopen($("form", dialog));
    reportPresence();
  } else {
    arrive();
  }
  if (field) goOnTyping(field, before.subject === $("main").dataset.subject);
  return true;
}

// The page was swapped while a field had the cursor. Put the cursor back in that field's new copy.
function goOnTyping(old, isSameSubject) {
  const field = isSameSubject && document.getElementById(old.form.id)?.elements[old.name];
  if (!field) return ignoreStrayKeys();
  field.focus({ preventScroll: true });
  if (old.selectionStart == null) return;
  if (field.value.trim() === old.value.trim() || !field.form.dataset.draft) field.value = old.value;
  field.setSelectionRange(old.selectionStart, old.selectionEnd);
}

function arrive() {
  scrollTo(0, 0);
  $("main").tabIndex = -1;
  ($("main > section [autofocus]") ?? $("main")).focus({ preventScroll: true });
  const pointed = [...document.querySelectorAll("[data-read-first], .pointed")].find((one) => one.checkVisibility());
  if (pointed?.getBoundingClientRect().bottom > innerHeight - 80) pointed.scrollIntoView({ block: "center" });
  reportPresence();
}

function withMarker(data, seen = $("#page").dataset.seen) {
  data.set("marker", $("#page").dataset.marker);
  data.set("seen", seen);
  return data;
}

async function post(address, body) {
  const response = await fetch(address, { method: "POST", body });
  const isJson = response.headers.get("Content-Type") === "application/json";
  return [response.status, isJson ? await response.json() : { error: escaped(await response.text()) }];
}

async function send(form, data, title = $("h1").textContent) {
  const [dialog, values] = [form.closest("dialog"), valuesOf(form)];
  dialog?.close(); // The cursor leaves the field, so the next keys are taken as shortcuts.
  const [status, reply] = await post(form.getAttribute("action"), data).catch(() => [0, { error: NO_ANSWER }]);
  if (status !== 200) {
    const verdict = $("output", form) ? "No file was made" : "anyway" in form.dataset ? "Not done" : "Not saved";
    const lines = [`<b>${verdict}.</b> ${reply.error}`, ...(reply.warn ?? [])];
    say([]);
    dropTypedAhead();
    if (status === 409) return showRefusal(form, data, reply, lines);
    const place = $("output", form) ?? (dialog && $(".problem", form));
    if (place?.isConnected) return dialog?.showModal(), $("input[autofocus]", form)?.select(), tell(place, lines);
    if (status > 0 && status < 500) return fail(lines);
    const actions = { "Try again": () => send(form, data, title), "Discard it": () => dropDraft(form) };
    return fail([...lines, `It was about ${escaped(title)}.`], actions, true);
  }
  tell($("#failure"), []);
  if (reply.download) return offerDownload($("output", form), reply);
  settleDraft(form, values, reply.seen);
  await load(reply.go ?? location.href);
  // Queued keys were pressed before the marker saw the new page, so its changes still count as unseen.
  if (typedAhead.length && !reply.go && "seen" in reply && !form.dataset.anyway) $("#page").dataset.seen = reply.seen;
  say([...reply.say, ...(reply.warn ?? [])], reply.warn?.length > 0);
}

// The save would have overwritten a change. Show the page as it is now, with what was typed.
async function showRefusal(form, data, reply, lines) {
  const typed = typedIn(form);
  if (form.elements.score) typed.score = form.elements.score.value; // The marker chose this score, even without editing it.
  const isLoaded = await load(reply.go ?? location.href);
  if (!isLoaded && form.dataset.draft) return fail(lines);
  const fresh = form.dataset.draft && reopen(form, { typed, seen: $("#page").dataset.seen, isRefused: true });
  if (fresh) {
    if (fresh.dataset.draft !== form.dataset.draft) dropDraft(form);
    tell($(".problem", fresh), [...lines, "What you typed is kept. Save it again if you still mean it."]);
    return $(".problem", fresh).focus(); // The focus leaves the field, so that a second Enter does not save the form.
  }
  const texts = Object.values(typed).filter((value) => typeof value === "string");
  if (texts.length) lines.push(`You had typed: ${escaped(texts.join(" · "))}`);
  if (!form.dataset.anyway || !reply.seen) return fail(lines);
  data.set("seen", reply.seen);
  fail(lines, { [form.dataset.anyway]: () => send(form, data), "Leave it": () => {} });
}

function offerDownload(place, reply) {
  tell(place, []);
  tell(place, reply.say);
  for (const [words, href] of reply.links ?? []) {
    const link = Object.assign(document.createElement("a"), { href, download: "", textContent: words });
    place.appendChild(document.createElement("p")).append(link);
  }
  Object.assign(document.createElement("a"), { href: reply.download, download: "" }).click();
}

// Return the button that saves a reason which was typed after the decision, if there is such a reason.
function unsavedReason() {
  const button = $("[data-saves-itself]:not([data-refused]) [data-keeps]");
  return button && hasTyped(button.form) && !hasUnsaved() ? button : null;
}

function saveReasonSoon() {
  setTimeout(() => busy || document.activeElement.matches(FIELD) || unsavedReason()?.click(), 300);
}

async function goTo(address) {
  const button = unsavedReason();
  if (button) await send(button.form, withMarker(new FormData(button.form, button), seenBy(button.form)));
  if (!button || !(hasUnsaved() || $("[data-refused]"))) await load(address);
}

async function reportPresence() {
  const page = $("#page");
  const data = withMarker(new FormData());
  for (const name of ["students", "stage", "exercise"]) data.set(name, $("main").dataset[name] ?? "");
  data.set("tab", TAB);
  const [, reply] = await post("/here", data).catch(() => [0, { error: NO_ANSWER }]);
  if (page !== $("#page")) return;
  if ($("[data-reloads]") && !reply.error) setTimeout(() => page === $("#page") && reload(), HERE_SECONDS * 1000);
  if (reply.error) return tell($("#company"), [reply.error]);
  const others = reply.others.map((name) => `<b>${escaped(name)}</b> has this open too.`);
  const again = reply.warn.length ? ["Press <kbd>r</kbd> to reload this page."] : [];
  tell($("#company"), [...others, ...reply.warn, ...again]);
}

function open(dialog, draft) {
  const form = $("form", dialog);
  if (form) {
    fillIn(form, draft);
    tell($(".problem", form), hasTyped(form) && !draft ? ["You typed this earlier, and it is not saved yet."] : []);
  }
  dialog.showModal();
  $("input[autofocus]", dialog)?.select();
  const list = $("datalist:empty", dialog);
  if (list) fetch("/labels").then((r) => r.json()).then((all) => list.append(...all.map((l) => new Option(l))));
}

function openLine(button, draft) {
  $("#line [name=place]").value = button.dataset.place;
  $("#line .quoted").textContent = button.nextElementSibling.textContent.trim();
  button.focus({ preventScroll: true });
  open($("#line"), draft);
}

// Open the new page's copy of a form, and return it. There is none if its subject is gone.
function reopen(old, draft) {
  const [form, place] = [document.getElementById(old.id), $("[name=place]", old)?.value];
  const button = [...document.querySelectorAll("[data-place]")].find((one) => one.dataset.place === place);
  if (!form || (place && !button)) return null;
  if (place) openLine(button, draft);
  else if (form.closest("dialog")) open(form.closest("dialog"), draft);
  else fillIn(form, draft);
  return form;
}

function cancel(dialog) {
  dropDraft($("form", dialog));
  dialog.close();
}

function lines() {
  return [...document.querySelectorAll("[data-place]")].filter((one) => one.checkVisibility());
}

function currentLine() {
  const all = lines();
  return all.find((one) => one === document.activeElement) ?? all.find((one) => one.closest(".pointed")) ?? all[0];
}

function reload() {
  runExclusively(() => load(location.href));
}

function press(key) {
  if (/\p{L}/u.test(key) && (Date.now() < strayUntil || !SHORTCUTS.includes(key))) {
    say(["No field has the cursor, so what you are typing does nothing."], true);
    return ignoreStrayKeys(), true;
  }
  if (Date.now() < strayUntil) return ignoreStrayKeys(), true;
  const line = "jkm".includes(key) && currentLine();
  if (line && key === "m") line.click();
  else if (line) {
    const step = line !== document.activeElement ? 0 : key === "j" ? 1 : -1;
    (lines()[lines().indexOf(line) + step] ?? line).focus();
  } else if (key === "r") reload();
  else {
    const target = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);
    target?.click();
    return Boolean(target);
  }
  return true;
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (key === "Enter" && event.repeat) return event.preventDefault();
  if (target.matches(FIELD)) {
    const leaves = key === "Enter" ? target.closest("[data-saves-itself]") : key === "Escape" && !target.closest("dialog");
    if (leaves) target.blur(), busy || unsavedReason()?.click();
    else if (key === "Enter" && target.matches("dialog :is(textarea, select)") && !event.shiftKey) {
      target.form.requestSubmit();
    } else return;
  } else if ($("dialog[open]")) return;
  else if (busy && (key.length === 1 || ["Enter", "Escape", "Tab", "Backspace"].includes(key))) {
    if (!event.repeat) typedAhead.push(key);
  } else if (key.length > 1) return;
  else if (!(event.repeat && !"jk".includes(key)) && !press(key)) return;
  event.preventDefault();
});

addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (!target) return;
  const data = target.dataset;
  if (data.opens) open(document.getElementById(data.opens));
  else if ("closes" in data) cancel(target.closest("dialog"));
  else if (data.says) say([escaped(data.says)]);
  else if (data.place) openLine(target);
  else if (data.text) {
    const box = $("textarea", target.form);
    box.value = ("above" in data ? `${data.text}\n\n${box.value}` : `${box.value} ${data.text}`).trim();
    keepDraft(target.form);
    box.focus();
  } else if (data.names) {
    document.cookie = `guesskit-names=${data.names}; path=/; samesite=lax; max-age=2592000`;
    say([]);
    reload();
  } else if (target.href && !target.hasAttribute("download") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    const from = history.state?.from;
    const go = () => {
      say([]);
      if (!hasUnsaved()) tell($("#failure"), []);
      if ("back" in data && from && from === $("main").dataset.kind) history.back();
      else runExclusively(() => goTo(target.href));
    };
    whenIdle(go);
  }
});

function whenIdle(act) {
  if (busy) idle.then(() => setTimeout(whenIdle, 0, act));
  else act();
}

addEventListener("submit", (event) => {
  const form = event.target;
  const data = new FormData(form, event.submitter);
  for (const [name, file] of [...data]) if (file instanceof File) data.set(`${name}_saved`, file.lastModified / 1000);
  event.preventDefault();
  if (form.method === "post" && hasUnsaved()) {
    const lines = ["<b>Not saved.</b> First try the change that failed again, or discard it."];
    tell($(".problem", form) ?? $("#said"), lines);
  } else if (form.method === "post") runExclusively(() => send(form, withMarker(data, seenBy(form))));
  else whenIdle(() => runExclusively(() => load(`${form.action}?${new URLSearchParams(data)}`)));
});

addEventListener("focusout", saveReasonSoon);
addEventListener("popstate", () => (busy ? location.reload() : runExclusively(() => load(location.href, "back"))));
addEventListener("pagehide", () => {
  const data = withMarker(new FormData());
  for (const [name, value] of Object.entries({ students: "", stage: "", tab: TAB })) data.set(name, value);
  navigator.sendBeacon("/here", data);
});

const address = new URL(location.href);
address.searchParams.delete("token");
history.replaceState(history.state, "", address);
document.querySelectorAll("[data-saves-itself]").forEach((form) => fillIn(form));
setInterval(reportPresence, HERE_SECONDS * 1000);
arrive();
