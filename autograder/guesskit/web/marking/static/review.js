"use strict";
// The server renders every page. This script adds keyboard shortcuts, sends forms, and swaps pages in.

const $ = (selector, root = document) => root.querySelector(selector);
const TAB = String(Math.random());
const HERE_SECONDS = 3;
const NO_ANSWER = "The server does not answer. Start <code>guesskit review</code> again.";
let busy = false;
let typedAhead = [];

// Show lines of HTML in a box. The server has already escaped them.
function tell(box, lines) {
  const html = lines.map((line) => `<p>${line}</p>`).join("");
  if (box.dataset.html !== html) box.innerHTML = box.dataset.html = html;
}

function escaped(text) {
  return Object.assign(document.createElement("p"), { textContent: text }).innerHTML;
}

// Show a failure. An unsaved change stays on the screen until the marker retries or discards it.
function fail(lines, retry) {
  typedAhead = [];
  if (!retry && $("#failure button")) return tell($("#said"), lines);
  tell($("#failure"), []);
  tell($("#failure"), lines);
  if (retry) {
    const button = (textContent, onclick) => Object.assign(document.createElement("button"), { textContent, onclick });
    const clear = () => tell($("#failure"), []);
    $("#failure").append(button("Try again", () => busy || (clear(), retry())), " ", button("Discard it", clear));
  }
}

// Run one action at a time. Keys pressed meanwhile wait, but never mark work that was not yet shown.
async function runExclusively(act) {
  if (busy) return;
  const subject = $("main").dataset.subject;
  document.body.setAttribute("aria-busy", (busy = true));
  try {
    await act();
  } finally {
    document.body.setAttribute("aria-busy", (busy = false));
  }
  if ($("main").dataset.subject !== subject && typedAhead.some((key) => !"npu.".includes(key))) {
    const keys = escaped(typedAhead.splice(0).join(" "));
    $("#said").classList.add("warned");
    tell($("#said"), [`<b>Not done:</b> ${keys}. You pressed those keys before this page was shown.`]);
  }
  while (typedAhead.length && !busy) replay(typedAhead.shift());
}

function replay(key) {
  const field = $("dialog[open] :is(input, textarea):focus");
  if (!field) press(key);
  else if (key === "Enter") field.form.requestSubmit();
  else field.setRangeText(key, field.selectionStart, field.selectionEnd, "end");
}

async function load(address, how) {
  let response, text;
  try {
    response = await fetch(address);
    text = await response.text();
  } catch {
    return fail([NO_ANSWER]);
  }
  if (!response.ok) return fail([escaped(text)]);
  const fresh = new DOMParser().parseFromString(text, "text/html");
  const before = $("main").dataset;
  const isSame = response.url === location.href && how !== "back";
  const focused = [...$("#page").querySelectorAll("a, button")].indexOf(document.activeElement);
  const unfolded = [...document.querySelectorAll("details")].map((one) => one.open);
  const line = $("[data-place]:focus")?.dataset.place ?? $("#line[open] [name=place]")?.value;
  if (!isSame && how !== "back") history.pushState({ from: before.kind }, "", response.url);
  document.title = fresh.title;
  $("#page").replaceWith($("#page", fresh));
  tell($("#company"), []);
  if (isSame && before.subject === $("main").dataset.subject) {
    document.querySelectorAll(".sheet details").forEach((one) => {
      one.open ||= unfolded[[...document.querySelectorAll("details")].indexOf(one)] ?? false;
    });
    const again = lines().find((one) => one.dataset.place === line);
    (again ?? $("#page").querySelectorAll("a, button")[focused])?.focus({ preventScroll: true });
    reportPresence();
  } else {
    arrive();
  }
}

function arrive() {
  scrollTo(0, 0);
  $("main").tabIndex = -1;
  $("main").focus({ preventScroll: true });
  const pointed = [...document.querySelectorAll("[data-read-first], .pointed")].find((one) => one.checkVisibility());
  if (pointed?.getBoundingClientRect().bottom > innerHeight - 80) pointed.scrollIntoView({ block: "center" });
  reportPresence();
}

function withMarker(data) {
  data.set("marker", $("#page").dataset.marker);
  data.set("seen", $("#page").dataset.seen);
  return data;
}

async function post(address, body) {
  const response = await fetch(address, { method: "POST", body });
  const isJson = response.headers.get("Content-Type") === "application/json";
  return [response.status, isJson ? await response.json() : { error: escaped(await response.text()) }];
}

async function send(form, data, title = $("h1").textContent) {
  const [status, reply] = await post(form.getAttribute("action"), data).catch(() => [0, { error: NO_ANSWER }]);
  const place = $("output", form) ?? (form.closest("dialog[open]") && $(".problem", form));
  if (status !== 200) {
    const lines = [`<b>${$("output", form) ? "No file was made" : "Not saved"}.</b> ${reply.error}`];
    if (!place) lines.push(`It was about ${escaped(title)}.`);
    if (status === 409) await load(location.href);
    if (place?.isConnected) return (typedAhead = []), tell(place, lines);
    const retry = status === 0 || status >= 500 ? () => runExclusively(() => send(form, data, title)) : null;
    tell($("#said"), []);
    return fail([...lines, ...(reply.warn ?? [])], retry);
  }
  tell($("#failure"), []);
  if (reply.download) {
    tell(place, []);
    tell(place, reply.say);
    for (const [words, href] of reply.links ?? []) {
      const link = Object.assign(document.createElement("a"), { href, download: "", textContent: words });
      place.appendChild(document.createElement("p")).append(link);
    }
    return Object.assign(document.createElement("a"), { href: reply.download, download: "" }).click();
  }
  localStorage.removeItem(draftName(form));
  await load(reply.go ?? location.href);
  $("#said").classList.toggle("warned", reply.warn?.length > 0);
  tell($("#said"), [...reply.say, ...(reply.warn ?? [])]);
}

async function reportPresence() {
  const page = $("#page");
  const data = withMarker(new FormData());
  for (const name of ["students", "stage", "exercise"]) data.set(name, $("main").dataset[name] ?? "");
  data.set("tab", TAB);
  const [, reply] = await post("/here", data).catch(() => [0, { error: NO_ANSWER }]);
  if (page !== $("#page")) return;
  if (reply.error) return tell($("#company"), [reply.error]);
  const others = reply.others.map((name) => `<b>${escaped(name)}</b> has this open too.`);
  const again = reply.warn.length ? ["Press <kbd>r</kbd> to reload this page."] : [];
  tell($("#company"), [...others, ...reply.warn, ...again]);
}

// Name the localStorage key that keeps an unsaved comment after its tab is closed.
function draftName(form) {
  const about = ["action", "exercise", "stage", "place"].map((name) => $(`[name=${name}]`, form)?.value);
  return ["draft", $("#page").dataset.marker, location.pathname, ...about].join(" ");
}

function open(dialog) {
  const box = $("textarea", dialog);
  if (box) box.value = localStorage.getItem(draftName(box.form)) ?? box.dataset.value;
  dialog.showModal();
  $("input[autofocus]", dialog)?.select();
  const list = $("datalist:empty", dialog);
  if (list) fetch("/labels").then((r) => r.json()).then((all) => list.append(...all.map((l) => new Option(l))));
}

function lines() {
  return [...document.querySelectorAll("[data-place]")].filter((one) => one.checkVisibility());
}

function currentLine() {
  const all = lines();
  return all.find((one) => one === document.activeElement) ?? all.find((one) => one.closest(".pointed")) ?? all[0];
}

function press(key) {
  const line = "jkm".includes(key) && currentLine();
  if (line && key === "m") line.click();
  else if (line) {
    const step = line !== document.activeElement ? 0 : key === "j" ? 1 : -1;
    (lines()[lines().indexOf(line) + step] ?? line).focus();
  } else if (key === "r") runExclusively(() => load(location.href));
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
  if (busy && (key.length === 1 || key === "Enter")) {
    if (!event.repeat) typedAhead.push(key);
  } else if (key === "Enter" && target.matches("dialog :is(textarea, select)") && !event.shiftKey) {
    target.form.requestSubmit();
  } else if (key === "Enter" && target.matches("[data-no-enter] input")) target.blur();
  else if (key === "Escape" && target.matches("main > section input")) target.blur();
  else if ($("dialog[open]") || target.matches("input, select, textarea") || key.length > 1) return;
  else if (!(event.repeat && !"jk".includes(key)) && !press(key)) return;
  event.preventDefault();
});

addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (!target) return;
  const data = target.dataset;
  if (data.opens) open(document.getElementById(data.opens));
  else if ("closes" in data) target.closest("dialog").close();
  else if (data.place) {
    $("#line [name=place]").value = data.place;
    $("#line .quoted").textContent = target.nextElementSibling.textContent.trim();
    open($("#line"));
  } else if (data.text) {
    const box = $("textarea", target.form);
    box.value = `${box.value} ${data.text}`.trim();
    box.dispatchEvent(new Event("input", { bubbles: true }));
    box.focus();
  } else if (data.names) {
    document.cookie = `guesskit-names=${data.names}; path=/; samesite=lax; max-age=2592000`;
    tell($("#said"), []);
    runExclusively(() => load(location.href));
  } else if (target.href && !target.hasAttribute("download") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    if (busy) return;
    tell($("#said"), []);
    const from = history.state?.from;
    if ("back" in data && from && from === $("main").dataset.kind) history.back();
    else runExclusively(() => load(target.href));
  }
});

addEventListener("submit", (event) => {
  const form = event.target;
  const data = new FormData(form, event.submitter);
  event.preventDefault();
  if (form.method === "post" && $("#failure button")) {
    const lines = ["<b>Not saved.</b> First try the change that failed again, or discard it."];
    tell($(".problem", form) ?? $("#said"), lines);
  } else if (form.method === "post") runExclusively(() => send(form, withMarker(data)));
  else runExclusively(() => load(`${form.action}?${new URLSearchParams(data)}`));
});

addEventListener("input", ({ target }) => {
  if (target.matches("textarea")) localStorage.setItem(draftName(target.form), target.value);
});
addEventListener("popstate", () => (busy ? location.reload() : runExclusively(() => load(location.href, "back"))));
addEventListener("pagehide", () => {
  const data = withMarker(new FormData());
  for (const [name, value] of Object.entries({ students: "", stage: "", tab: TAB })) data.set(name, value);
  navigator.sendBeacon("/here", data);
});

const address = new URL(location.href);
address.searchParams.delete("token");
history.replaceState(history.state, "", address);
setInterval(reportPresence, HERE_SECONDS * 1000);
arrive();
