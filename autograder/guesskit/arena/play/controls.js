// Handles a key press or a click on a board's controls. `event` is that event.
//
// The text box is emptied and focused here, at once, so no key can be lost while the kernel answers.
// Each move is added to a list in a hidden widget. The whole list is sent every time, because
// a widget that changes faster than the kernel answers sends only its latest value.

const board = event.target.closest(".gk-arena");
const box = board.querySelector(".gk-arena-entry");

function send(action, text) {
  const moves = board.querySelector(".gk-arena-moves input");
  moves.value = JSON.stringify([...JSON.parse(moves.value), [action, text]]);
  moves.dispatchEvent(new Event("change", { bubbles: true }));
}

function submit() {
  if (box.value.trim()) send("line", box.value); // A stray Enter must not cost a warning.
  box.value = "";
}

if (event.type === "click") {
  const { action, text = "" } = event.target.closest("button")?.dataset ?? {};
  if (action === "submit") submit();
  else if (action === "type") box.value += text;
  else if (action) send(action, text);
  if (action === "new") box.value = "";
  if (action) box.focus();
} else if (event.key === "Enter") {
  // Shift+Enter is a habit in a notebook, and would run the cell again and end the game.
  event.stopPropagation();
  if (event.target === box && !event.isComposing) submit();
} else if (event.key?.length === 1 && !(event.ctrlKey || event.metaKey || event.altKey)) {
  event.stopPropagation(); // A plain letter is no notebook command here. Shortcuts such as Ctrl+S are.
}

// A new row can push the box out of the window.
board.sizeWatcher ??= new ResizeObserver(() => {
  if (document.activeElement === box) box.scrollIntoView({ block: "nearest" });
});
board.sizeWatcher.observe(board);
