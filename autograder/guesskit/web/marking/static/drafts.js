"use strict";
// Keep what a marker has typed in a form until it is saved or cancelled, even if the tab is closed.
// A draft has only the fields that the marker changed, so the others show a colleague's new values.
// It also has the newest decision that the marker had seen, so the server can refuse a stale draft.

const $ = (selector, root = document) => root.querySelector(selector);
const untouched = new WeakMap(); // This has each form's values from before the marker typed.

const valueOf = (field) => (field.type === "checkbox" ? field.checked : field.value);
const fieldsOf = (form) => [...form.querySelectorAll("input:not([type=hidden]), select, textarea")];
const valuesOf = (form) => Object.fromEntries(fieldsOf(form).map((field) => [field.name, valueOf(field)]));
const seenBy = (form) => form.dataset.seen ?? $("#page").dataset.seen;

function typedIn(form) {
  const before = untouched.get(form) ?? valuesOf(form);
  const differs = ([name, value]) => String(value).trim() !== String(before[name]).trim();
  return Object.fromEntries(Object.entries(valuesOf(form)).filter(differs));
}

const hasTyped = (form) => Object.keys(typedIn(form)).length > 0;

function keepDraft(form) {
  if (!form?.dataset.draft) return;
  const draft = { typed: typedIn(form), seen: seenBy(form), isRefused: "refused" in form.dataset };
  if (hasTyped(form)) localStorage.setItem(form.dataset.draft, JSON.stringify(draft));
  else dropDraft(form);
}

function dropDraft(form) {
  if (form?.dataset.draft) localStorage.removeItem(form.dataset.draft);
}

// Fill a form with its saved values, and then apply the given draft, or else the one in localStorage.
function fillIn(form, draft) {
  const { marker, seen } = $("#page").dataset;
  const place = $("[name=place]", form)?.value;
  form.dataset.draft = ["typed", marker, location.pathname + location.search, form.id, place].join(" ");
  draft ??= JSON.parse(localStorage.getItem(form.dataset.draft));
  for (const box of form.querySelectorAll("textarea")) box.defaultValue = box.dataset.value;
  form.reset();
  untouched.set(form, valuesOf(form));
  for (const field of fieldsOf(form)) {
    if (field.name in (draft?.typed ?? {})) field[field.type === "checkbox" ? "checked" : "value"] = draft.typed[field.name];
  }
  form.dataset.seen = hasTyped(form) ? Math.min(draft.seen, seen) : seen;
  form.toggleAttribute("data-refused", Boolean(draft?.isRefused));
  $("[data-with-draft]", form)?.toggleAttribute("hidden", !hasTyped(form));
  keepDraft(form);
}

// Note that a form's `values` are saved. Whatever was typed while they were sent is still a draft.
function settleDraft(form, values, seen) {
  untouched.set(form, values);
  form.dataset.seen = seen;
  delete form.dataset.refused;
  keepDraft(form);
}

addEventListener("input", ({ target }) => keepDraft(target.form));
addEventListener("cancel", ({ target }) => dropDraft($("form", target)), true);
