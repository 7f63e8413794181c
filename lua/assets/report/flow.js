// The picture: a column of boxes for each stage of a route, joined by ribbons in the colour of their gateway.

// A model is in one box of a stage, or in none. Only in the last can it be in several, by its views.
const one = (name) => (name === undefined ? [] : [name]);
const STAGES = [
  { namesOf: (model) => one(model.project), title: "Project", blank: "unnamed" },
  { namesOf: (model) => one(model.gateway), title: "Gateway", blank: "default" },
  { namesOf: (model) => one(model.physical), title: "Physical catalog", blank: "no catalog" },
  { namesOf: (model) => model.views.map((view) => view.catalog), title: "Published catalog", blank: "no catalog" },
];
const MOST_BOXES = 9;
const COLOURS = 8;
// Heights are in pixels. Widths are in hundredths of the picture's, so that it stretches with the window.
const BOX = { height: 52, gap: 14, top: 28, width: 18, step: 82 / 3, thickest: 36, thinnest: 2 };

/** A stage's boxes, by name. Where there are too many, the smallest share the last. */
function boxesOf(stage, models) {
  const places = models.flatMap((model) => stage.namesOf(model).map((name) => ({ name, model })));
  const boxes = [...groupBy(places, (place) => place.name)]
    .map(([name, own]) => ({ name: name || `(${stage.blank})`, members: unique(own.map((place) => place.model)) }))
    .sort((a, b) => b.members.length - a.members.length);
  const rest = boxes.length > MOST_BOXES ? boxes.splice(MOST_BOXES - 1) : [];
  boxes.sort((a, b) => a.name.localeCompare(b.name));
  if (rest.length) {
    const members = unique(rest.flatMap((box) => box.members));
    boxes.push({ name: `${number(rest.length)} others`, members, isRest: true });
  }
  return boxes;
}

/** Puts each box near those that feed it, so that few ribbons cross, and centres the columns. */
function place(columns, height) {
  let boxOf = new Map();
  columns.forEach((boxes, column) => {
    for (const box of boxes) {
      const sum = box.members.reduce((total, model) => total + (boxOf.get(model)?.y ?? 0), 0);
      box.rank = box.isRest ? Infinity : sum / box.members.length;
    }
    boxes.sort((a, b) => a.rank - b.rank);
    const spare = height - BOX.top - boxes.length * (BOX.height + BOX.gap);
    boxes.forEach((box, row) => {
      Object.assign(box, { x: column * BOX.step, y: BOX.top + spare / 2 + row * (BOX.height + BOX.gap) });
      box.sources = groupBy(box.members, (model) => boxOf.get(model));
    });
    boxOf = new Map(boxes.flatMap((box) => box.members.map((model) => [model, box])));
  });
}

/** One ribbon for each colour between two boxes, stacked at both ends. */
function ribbonsOf(boxes, colourOf) {
  const largest = Math.max(...boxes.map((box) => box.members.length));
  const ribbons = [];
  for (const to of boxes) {
    for (const [from, shared] of to.sources) {
      for (const [colour, members] of from ? groupBy(shared, colourOf) : []) {
        const width = Math.max(BOX.thinnest, (BOX.thickest * members.length) / largest);
        ribbons.push({ from, to, colour, members, width });
      }
    }
  }
  ribbons.sort((a, b) => a.from.y - b.from.y || a.to.y - b.to.y);
  for (const end of ["from", "to"]) {
    for (const [box, stack] of groupBy(ribbons, (ribbon) => ribbon[end])) {
      const total = stack.reduce((sum, ribbon) => sum + ribbon.width, 0);
      const squeeze = Math.min(1, BOX.thickest / total);
      let y = box.y + (BOX.height - total * squeeze) / 2;
      for (const ribbon of stack) {
        ribbon[`${end}Y`] = y;
        y += ribbon.width * squeeze;
      }
    }
  }
  return ribbons;
}

function drawRibbon({ from, to, fromY, toY, width, colour }) {
  const [left, right] = [from.x + BOX.width, to.x];
  const middle = (left + right) / 2;
  const upper = `M${left} ${fromY} C${middle} ${fromY} ${middle} ${toY} ${right} ${toY}`;
  const lower = `v${width} C${middle} ${toY + width} ${middle} ${fromY + width} ${left} ${fromY + width}z`;
  return svgElement("path", { d: upper + lower, class: colour });
}

function drawBox(box, colourOf, onclick) {
  const colours = new Set(box.members.map(colourOf));
  const className = `box ${colours.size === 1 ? [...colours][0] : "mixed"}`;
  const name = element("strong", {}, box.name);
  const size = element("span", { className: "faint" }, counted(box.members.length, "model"));
  const button = element("button", { className, title: box.name, onclick, ariaPressed: "false" }, name, size);
  button.style.cssText = `left: ${box.x}%; top: ${box.y}px; width: ${BOX.width}%; height: ${BOX.height}px`;
  return button;
}

/** Draws the picture. `onChoice` gets the chosen box's label, its models and a function to undo the choice; or null. */
function drawFlow(container, models, onChoice) {
  const columns = STAGES.map((stage) => boxesOf(stage, models).map((box) => ({ ...box, stage })));
  const boxes = columns.flat();
  const height = BOX.top + Math.max(...columns.map((column) => column.length)) * (BOX.height + BOX.gap);
  place(columns, height);

  const colours = new Map();
  columns[1].forEach((gateway, index) => {
    for (const model of gateway.members) colours.set(model, index < COLOURS ? `colour-${index}` : "mixed");
  });
  const colourOf = (model) => colours.get(model);
  const ribbons = ribbonsOf(boxes, colourOf);

  let chosen = null;
  function choose(box) {
    chosen = box === chosen ? null : box;
    const members = new Set(chosen?.members);
    for (const part of [...boxes, ...ribbons]) {
      part.drawn.classList.toggle("dim", chosen !== null && !part.members.some((model) => members.has(model)));
    }
    for (const other of boxes) other.drawn.ariaPressed = String(other === chosen);
    onChoice(chosen && { label: `${box.stage.title}: ${box.name}`, members, undo: () => choose(box) });
  }

  const svg = svgElement("svg", { viewBox: `0 0 100 ${height}`, preserveAspectRatio: "none", "aria-hidden": true });
  for (const ribbon of ribbons) svg.append((ribbon.drawn = drawRibbon(ribbon)));
  container.append(svg);
  container.style.height = `${height}px`;
  STAGES.forEach((stage, column) => {
    container.append(element("h3", { style: `left: ${column * BOX.step}%` }, stage.title));
    for (const box of columns[column]) container.append((box.drawn = drawBox(box, colourOf, () => choose(box))));
  });
}
