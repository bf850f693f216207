// Every page works without this script. It adds the file drop, live results and copying the link.
"use strict";

const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const parse = (html) => new DOMParser().parseFromString(html, "text/html");

// The server has put the token in a cookie, so it need not stay where others can read it.
if (new URLSearchParams(location.search).has("token")) history.replaceState(null, "", location.pathname + location.hash);

function setUpDrop(form) {
  const input = form.elements.files;
  const [list, said, refused, button, progress] = [".chosen", "[role=status]", "#refused", "button.main", "progress"].map((s) => form.querySelector(s));
  let chosen = [];
  let isSending = false;
  form.classList.add("scripted");
  form.querySelector(".zone span").textContent = matchMedia("(pointer: coarse)").matches ? "Choose your files" : "Drop your files here, or choose them";

  const size = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);

  function problem() {
    const bytes = chosen.reduce((sum, file) => sum + file.size, 0);
    if (bytes > form.dataset.mostBytes) return `These files are too large. ${form.dataset.tooLarge}`;
    return chosen.length > form.dataset.mostFiles ? `A hand-in may have at most ${form.dataset.mostFiles} files.` : "";
  }

  function choose(files) {
    chosen = files;
    input.required = !files.length;
    list.hidden = !files.length;
    list.replaceChildren(...files.map(row));
    said.textContent = `${files.length} ${files.length === 1 ? "file is" : "files are"} chosen.`;
    refused.textContent = problem();
  }

  function row(file) {
    const remove = make("button", { type: "button", className: "plain", ariaLabel: `Remove ${file.name}` }, "Remove");
    remove.onclick = () => {
      choose(chosen.filter((other) => other !== file));
      input.focus();
    };
    return make("li", {}, make("bdi", {}, file.name), make("span", { className: "quiet" }, size(file.size)), remove);
  }

  // A file that is chosen again replaces its earlier copy.
  const add = (files) => choose([...chosen.filter((old) => !files.some((file) => file.name === old.name)), ...files]);
  input.onchange = () => {
    add([...input.files]);
    input.value = "";
  };
  if (input.files.length) input.onchange(); // They were chosen before this script ran.

  // The whole page accepts a drop. Otherwise a drop beside the form would open the file in place of the page.
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.add("dragging");
  });
  addEventListener("dragleave", () => form.classList.remove("dragging"));
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    form.classList.remove("dragging");
    const hasFolder = [...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory);
    if (hasFolder) refused.textContent = "A folder cannot be handed in. Drop the files that are in it, or a zip of it.";
    else add([...event.dataTransfer.files]);
    form.scrollIntoView({ block: "nearest" });
  });

  function setSending(value) {
    isSending = value;
    progress.hidden = !value;
    progress.removeAttribute("value");
    button.textContent = value ? "Sending…" : "Hand in";
  }

  // The script sends the form itself, so that the chosen files stay if the server refuses them.
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (isSending || (refused.textContent = problem())) return;
    setSending(true);
    const body = new FormData(form);
    body.delete("files");
    for (const file of chosen) {
      try {
        body.append("files", new Blob([await file.arrayBuffer()]), file.name);
      } catch {
        refused.textContent = `Nothing was handed in. ${file.name} has been changed or moved since you chose it. Choose it again.`;
        return setSending(false);
      }
    }
    const request = new XMLHttpRequest(); // Unlike fetch, this reports an upload's progress.
    request.upload.onprogress = ({ loaded, total }) => total && (progress.value = loaded / total);
    request.onloadend = () => {
      setSending(false);
      if (request.status === 200 && request.responseURL.includes("/student/receipts/")) return location.assign(request.responseURL);
      const page = parse(request.responseText);
      const [reason, lateness] = [page.getElementById("refused"), page.getElementById("lateness")];
      if (lateness && !form.elements.late) document.getElementById("lateness").replaceWith(lateness);
      if (request.status === 401) refused.textContent = "Nothing was handed in, because you are not signed in. Open your link in another tab, and try again here.";
      else if (reason) refused.replaceChildren(...reason.childNodes);
      else if (request.status === 413) refused.textContent = `Nothing was handed in. ${form.dataset.tooLarge}`;
      else refused.textContent = "No receipt came back. Check your connection, and try again. Sending the same files twice uses only one attempt.";
    };
    request.open("POST", form.action);
    request.send(body);
  };
}

// Update `old` to match `fresh`. An element that is in both is kept, so an open card, the focus and a slider stay as they are.
function merge(old, fresh) {
  const isHolder = (one) => one.matches(".gk, details.gk-card, .gk-body");
  const key = (one) => (one.matches("details") ? one.firstElementChild.textContent : isHolder(one) ? one.className : one.outerHTML);
  const left = [...old.children];
  for (const child of [...fresh.children]) {
    const index = left.findIndex((one) => key(one) === key(child));
    if (index < 0) {
      old.insertBefore(child, left[0] ?? null);
      continue;
    }
    left.splice(0, index).forEach((one) => one.remove());
    const kept = left.shift();
    if (isHolder(kept)) merge(kept, child);
    else if (kept.dataset.trace) kept.dataset.trace = child.dataset.trace; // It then opens at the marked line.
  }
  left.forEach((one) => one.remove());
}

async function followChecks(section) {
  const progress = document.getElementById("progress");
  // The pauses grow, so that a class whose work waits in the queue does not slow the server down.
  for (let pause = 300; section.dataset.state !== "done"; pause = Math.min(pause * 1.2, 10000)) {
    await new Promise((wake) => setTimeout(wake, pause));
    try {
      const reply = await fetch(section.dataset.ask);
      if ([401, 404].includes(reply.status)) return location.reload();
      if (!reply.ok || (await reply.json()).state === section.dataset.state) continue;
      const page = parse(await (await fetch(location.pathname)).text());
      merge(document.getElementById("result"), page.getElementById("result"));
      progress.replaceChildren(...page.getElementById("progress").childNodes);
      section.dataset.state = page.getElementById("checks").dataset.state;
      pause = 300;
    } catch {
      // The server may be restarting, so the next round asks again.
    }
  }
}

function setUpLink(section) {
  const [form, field, said] = ["form", ".field input", "[role=status]"].map((s) => section.querySelector(s));
  field.onfocus = () => field.select();
  if (!form) return;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (!field.value) {
      const reply = await fetch(form.action, { method: "POST", body: new FormData(form) }).catch(() => null);
      if (!reply?.ok) return form.submit(); // The page that comes back says what is wrong.
      field.value = parse(await reply.text()).querySelector("#link .field input").value;
      field.parentElement.hidden = false;
    }
    try {
      await navigator.clipboard.writeText(field.value);
      said.textContent = "Your link is copied. Paste it when you are asked for it, and never into a cell.";
    } catch {
      field.focus();
      said.textContent = "Your link is selected. Copy it, and paste it when you are asked for it.";
    }
  };
}

for (const [id, setUp] of Object.entries({ drop: setUpDrop, checks: followChecks, link: setUpLink })) {
  const element = document.getElementById(id);
  if (element?.matches("form, section[aria-labelledby]")) setUp(element); // A stage's feedback may have any id.
}
