(() => {
  "use strict";
  const make = (tag, className, ...children) => {
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...children);
    return element;
  };

  function draw(view) {
    if (!view.matches?.(".gk-steps[data-trace][open]") || view.querySelector("input")) return;
    const { functions, steps, output, start } = JSON.parse(view.dataset.trace);
    const slider = Object.assign(make("input", ""), { type: "range", min: 1, max: steps.length, ariaLabel: "Step" });
    const [now, code, variables, printed] = [make("p", ""), make("pre", "gk-code"), make("pre", ""), make("pre", "")];
    now.setAttribute("role", "status");
    code.tabIndex = printed.tabIndex = 0;
    const move = (words, by) =>
      Object.assign(make("button", "", words), { type: "button", onclick: () => show(slider.valueAsNumber - 1 + by) });
    const beside = make("div", "", make("b", "", "Variables"), variables);
    if (output.length) beside.append(make("b", "", "Output so far"), printed);
    view.lastChild.replaceWith(make("div", "gk-slider", move("Back", -1), slider, move("Next", 1)), now, make("div", "gk-panes", code, beside));
    // Or JupyterLab takes the arrow keys, to move between cells.
    for (const one of view.querySelectorAll("summary, input, button, pre")) one.dataset.lmSuppressShortcuts = "true";
    slider.oninput = () => show(slider.valueAsNumber - 1);

    function show(wanted) {
      const place = Math.min(Math.max(wanted, 0), steps.length - 1);
      const [which, call, line, changed, pieces, skipped, returns, raises] = steps[place];
      const [name, first, lines] = functions[which];
      const what = raises ? `Line ${line} raises ${raises}.` : returns !== null ? `${name} returns ${returns}.` : `Line ${line} runs next.`;
      slider.value = place + 1;
      now.textContent = `Step ${place + 1} of ${steps.length}. ${skipped ? "Some steps are left out. " : ""}${what}`;
      code.replaceChildren(...lines.map((text, i) => make(first + i === line ? "mark" : "span", "", `${String(first + i).padStart(3)}  ${text}\n`)));
      const values = {};
      let old;
      for (const step of steps.slice(0, place + 1).filter((step) => step[1] === call)) {
        old = { ...values };
        Object.assign(values, step[3]);
      }
      const rows = Object.entries(values).map(([key, value]) => {
        const note = Object.hasOwn(old, key) ? `   (was ${old[key]})` : "   (new)";
        return Object.hasOwn(changed, key) ? make("mark", "", `${key} = ${value}${note}\n`) : `${key} = ${value}\n`;
      });
      variables.replaceChildren(...(rows.length ? rows : ["none yet"]));
      const sofar = place === steps.length - 1 ? output : output.slice(0, pieces);
      printed.replaceChildren(...sofar.flatMap(([text, typed]) => (typed === undefined ? [text] : [text, make("kbd", "", typed || " "), "\n"])));
      printed.scrollTop = printed.scrollHeight;
      code.scrollTop = (code.querySelector("mark")?.offsetTop ?? 0) - code.clientHeight / 2;
    }
    show(start);
  }

  document.querySelectorAll(".gk-steps").forEach(draw);
  if (!window.guesskitSteps) addEventListener("toggle", (event) => draw(event.target), (window.guesskitSteps = true));
})();
