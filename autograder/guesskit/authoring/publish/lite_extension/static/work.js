// "Work" is what was typed into a document: a list of cells without outputs. A text file is one cell.

export function workInModel(model) {
  if (!model.cells) return [{ source: model.toString() }];
  return model.sharedModel.cells.map(({ id, cell_type, source }) => ({ id, cell_type, source }));
}

export const contentOf = (model) => (model.cells ? model.toJSON() : model.toString());

export function workInFile(content) {
  if (typeof content === "string") return [{ source: content.replace(/\r\n?/g, "\n") }];
  return content.cells.map(({ id, cell_type, source }) => ({
    id,
    cell_type,
    source: [source].flat().join(""),
  }));
}

const sameIn = (fields) => (one, other) =>
  one.length === other.length &&
  one.every((cell, index) => fields.every((field) => cell[field] === other[index][field]));

// Ids do not count here: a notebook that has none gets new ones each time that it is opened.
export const same = sameIn(["cell_type", "source"]);
export const sameCells = sameIn(["cell_type", "id"]);

/** Join two changes to `base`. Where they clash ours stands, and theirs needs another home. */
export function merge(base, ours, theirs) {
  if (same(theirs, base) || same(theirs, ours)) return { work: ours, clash: false };
  if (same(ours, base)) return { work: theirs, clash: false };
  if (!sameCells(base, ours) || !sameCells(base, theirs)) return { work: ours, clash: true };
  let clash = false;
  const work = ours.map((cell, index) => {
    const [before, their] = [base[index].source, theirs[index].source];
    if (cell.source === before) return theirs[index];
    clash ||= their !== before && their !== cell.source;
    return cell;
  });
  return { work, clash };
}

/** A file's content with this work in it. Cells that it has already keep their outputs. */
export function withWork(content, work) {
  if (typeof content === "string") return work[0].source;
  const cells = work.map((cell) => ({
    metadata: {},
    ...(cell.cell_type === "code" && { outputs: [], execution_count: null }),
    ...content.cells.find(({ id, cell_type }) => id === cell.id && cell_type === cell.cell_type),
    ...cell,
  }));
  return { ...content, cells };
}

/** Change no more of an open document than differs, so that its cursor and running cells stay. */
export function showWork(model, work, content) {
  const shown = workInModel(model);
  if (!sameCells(shown, work)) return model.fromJSON(withWork(content, work));
  const cells = model.sharedModel.cells ?? [model.sharedModel];
  work.forEach(({ source }, index) => {
    if (source !== shown[index].source) cells[index].setSource(source);
  });
}
