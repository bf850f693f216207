"use strict";

// Only a page of rows is in the document at a time, which keeps a class of thousands quick.
function pager(table) {
  const more = document.getElementById(`${table.id}-more`);
  const button = more.querySelector("button");
  const all = [...table.tBodies[0].rows];
  const firstPage = Number(table.dataset.page);
  let rows = all;

  function draw(limit) {
    const shown = rows.slice(0, limit);
    table.tBodies[0].replaceChildren(...shown);
    for (const row of shown) row.classList.remove("later");
    button.hidden = shown.length === rows.length;
    button.onclick = () => draw(limit * 5);
    more.hidden = shown.length === all.length;
    more.firstChild.textContent = rows.length
      ? `Showing ${shown.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")}.`
      : "Nobody matches.";
  }

  function show(chosen) {
    rows = chosen;
    draw(firstPage);
  }

  show(all);
  return { all, show };
}

// Search ignores case, accents, and the dashes in a mistake's name.
function plain(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[-_]/g, " ").toLowerCase();
}

// An empty cell comes last in either direction: a missing score is not a low one.
function sorted(rows, column, numbers, direction) {
  const collator = new Intl.Collator(undefined, { numeric: true });
  const compare = numbers ? (a, b) => a - b : collator.compare;
  return rows
    .map((row) => [row.cells[column].dataset.value ?? row.cells[column].textContent, row])
    .sort(([a], [b]) => (a === "") - (b === "") || direction * compare(a, b))
    .map(([, row]) => row);
}

function studentTable(table) {
  const { all, show } = pager(table);
  const search = document.getElementById("search");
  const stage = document.getElementById("stage");
  const headings = [...table.tHead.rows[0].cells];
  const words = (row) => `${row.cells[0].textContent} ${row.dataset.words} ${row.cells[5].textContent}`;
  const texts = new Map(all.map((row) => [row, plain(words(row))]));
  let ordered = sorted(all, 0, false, 1);

  function update() {
    history.replaceState({ search: search.value, stage: stage.value }, ""); // for Back
    const wanted = plain(search.value).split(/\s+/);
    const inStage = (row) => !stage.value || row.dataset.stage === stage.value;
    show(ordered.filter((row) => inStage(row) && wanted.every((word) => texts.get(row).includes(word))));
  }

  headings.forEach((heading, column) => {
    const button = heading.querySelector("button");
    button.onclick = () => {
      const down = heading.getAttribute("aria-sort") === "ascending";
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", down ? "descending" : "ascending");
      ordered = sorted(all, column, "numbers" in button.dataset, down ? -1 : 1);
      update();
    };
  });
  search.oninput = stage.onchange = update;
  search.value = history.state?.search ?? "";
  stage.value = history.state?.stage ?? "";
  document.getElementById("filters").hidden = false;
  update();
}

document.querySelectorAll("#review, #totals").forEach(pager);
studentTable(document.getElementById("roll"));
