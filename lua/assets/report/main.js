// Fills the page from its data, which api/overview.lua makes.

const overview = JSON.parse(byId("data").textContent);

const text = (className, content) => content && element("div", { className }, content);
const badge = (kind, label) => element("span", { className: `badge ${kind}` }, label);
const gatewayCell = (row) => [row.gateway || "–"];

/** What api/details.lua says of a view, or of a change to one. */
function detailList(details) {
  const item = ({ says, value, was, widens }) =>
    element(
      "li",
      { className: widens ? "widens" : "" },
      element("span", {}, says),
      value && " ",
      value && element("code", {}, value),
      was && element("div", {}, "was ", element("code", {}, was)),
    );
  return details && element("ul", { className: "details" }, ...details.map(item));
}

function showHeader({ environment, models, made_at, version }) {
  document.title = `${environment} · vlroute report`;
  byId("environment").textContent = environment;
  byId("made").textContent = `Made by vlroute ${version} at ${made_at}.`;
  const distinct = (field) => new Set(models.map((model) => model[field]).filter((value) => value !== undefined)).size;
  const totals = {
    Projects: distinct("project"),
    Gateways: distinct("gateway"),
    Models: models.length,
    Views: models.reduce((count, model) => count + model.views.length, 0),
  };
  for (const [title, count] of Object.entries(totals)) {
    byId("totals").append(element("div", {}, element("dt", {}, title), element("dd", {}, number(count))));
  }
}

/** A coloured note, with lines of detail that are folded unless they are few or errors. */
function addNotice(kind, title, details = []) {
  const className = `notice ${kind}`;
  const summary = element("summary", {}, title);
  const open = kind === "error" || details.length <= 3;
  const notice = details.length
    ? element("details", { className, open }, summary, element("pre", {}, details.join("\n")))
    : element("p", { className }, title);
  byId("plan-notes").append(notice);
}

function changedName({ from, name }) {
  if (!from) return [text("name", name)];
  return [element("div", { className: "name" }, element("del", {}, from), " → ", element("ins", {}, name))];
}

/** One button for each group of rows, which narrows the table to them. */
function addChips(container, table, groups, wordsFor) {
  for (const [kind, group] of groups) {
    const label = `${number(group.length)} ${wordsFor(kind)}`;
    const chip = element("button", { className: `badge ${kind}`, ariaPressed: "false" }, label);
    const members = new Set(group);
    chip.onclick = () => {
      const isChosen = chip.ariaPressed === "false";
      for (const other of container.children) other.ariaPressed = String(isChosen && other === chip);
      table.narrow((row) => !isChosen || members.has(row));
    };
    container.append(chip);
  }
}

const CHIP_WORDS = { grant: "to change grants on", error: "may show more" };

function showChanges(changes) {
  byId("plan-search").hidden = false;
  const table = new Table({
    container: byId("changes"),
    search: byId("plan-search"),
    rows: changes,
    pageSize: 10,
    columns: [
      { title: "Change", field: "kind", cell: (row) => [badge(row.kind, row.kind)] },
      { title: "View or table", field: "name", cell: (row) => [...changedName(row), detailList(row.details)] },
      { title: "Gateway", field: "gateway", cell: gatewayCell },
      { title: "Why", field: "reason", cell: (row) => [row.successor ? `now ${row.successor}` : row.reason] },
    ],
  });
  const groups = groupBy(changes, (change) => change.kind);
  const widening = changes.filter((change) => change.widens);
  if (widening.length) {
    groups.set("error", widening);
    addNotice("error", `${counted(widening.length, "view")} may show readers more than before.`);
  }
  addChips(byId("plan-kinds"), table, groups, (kind) => CHIP_WORDS[kind] ?? `to ${kind}`);
}

const FATE_WORDS = { breaks: "to break", kept: "kept for readers", check: "to check" };

const SHOWN_READERS = 3;

/** Each title is a name, and perhaps some facts in brackets. All but the first few are folded. */
function readerList(titles) {
  const lines = titles.map((title) => {
    const [, name, facts] = title.match(/^(.*?)( \(.*\))?$/s);
    return element("div", { className: "reader" }, name, element("span", { className: "faint small" }, facts));
  });
  const rest = lines.splice(SHOWN_READERS);
  const summary = element("summary", { className: "faint small" }, `${number(rest.length)} more`);
  return [...lines, rest.length && element("details", {}, summary, element("div", { className: "views" }, ...rest))];
}

function showAffected(affected) {
  byId("affected").hidden = false;
  const table = new Table({
    container: byId("audience"),
    search: byId("affected-search"),
    rows: affected,
    pageSize: 10,
    columns: [
      { title: "Effect", field: "fate", cell: (row) => [badge(row.fate, row.fate)] },
      { title: "View", field: "name", cell: (row) => [text("name", row.name), text("about", row.says)] },
      { title: "Read by", field: "readers", cell: (row) => readerList(row.readers) },
      { title: "Exposures", field: "exposures", cell: (row) => readerList(row.exposures) },
    ],
  });
  const fates = groupBy(affected, (row) => row.fate);
  addChips(byId("affected-fates"), table, fates, (fate) => FATE_WORDS[fate]);
}

function showPlan({ environment, plan, plan_errors, warnings }) {
  if (!plan) {
    addNotice("error", "No plan can be made. The routes are those of the files.", plan_errors);
  } else if (plan.changes.length) {
    showChanges(plan.changes);
  } else if (plan.changed_models) {
    addNotice("good", `No DDL; only the records of ${counted(plan.changed_models, "model")} change.`);
  } else {
    addNotice("good", `${environment} is up to date.`);
  }
  if (plan?.affected.length) showAffected(plan.affected);
  if (warnings.length) addNotice("warning", counted(warnings.length, "warning"), warnings);
  if (plan?.kept.length) {
    const lines = plan.kept.map((kept) => `${kept.name} → ${kept.to ?? "its last table"}, until ${kept.until}`);
    addNotice("plain", `${counted(lines.length, "old name")} kept for readers`, lines);
  }
}

function modelCell({ name, file, description, owner, tags = [] }) {
  const labels = [owner && `owner: ${owner}`, ...tags].filter(Boolean).map((label) => badge("plain", label));
  return [element("div", { className: "name strong", title: file }, name, " ", ...labels), text("about", description)];
}

function viewsCell({ views, table }) {
  const shown = views.flatMap(({ name, key, details }) => [
    element("div", { className: "name" }, name, key && " ", key && badge("plain", key)),
    detailList(details),
  ]);
  const list = views.length ? element("div", { className: "views" }, ...shown) : text("faint", "no view");
  return [list, text("name faint small", table)];
}

function showRoutes({ models }) {
  const table = new Table({
    container: byId("routes"),
    search: byId("search"),
    rows: models,
    pageSize: 50,
    columns: [
      { title: "Model", field: "name", cell: modelCell },
      { title: "Kind", field: "kind", cell: (row) => [text("kind", row.kind)] },
      { title: "Project", field: "project", cell: (row) => [row.project || "–"] },
      { title: "Gateway", field: "gateway", cell: gatewayCell },
      { title: "Published as, and stored in", field: "view", cell: viewsCell },
    ],
  });
  table.sort(0);
  const routed = models.filter((model) => model.table || model.view);
  drawFlow(byId("flow"), routed, (choice) => {
    table.narrow((model) => !choice || choice.members.has(model));
    byId("route-filter").replaceChildren();
    if (choice) {
      const properties = { className: "badge move", title: "Show all routes", onclick: choice.undo };
      byId("route-filter").append(element("button", properties, `${choice.label} ×`));
    }
  });
}

showHeader(overview);
showPlan(overview);
showRoutes(overview);
