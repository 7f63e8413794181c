local details = require("vlroute.api.details")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")
local terminal = require("vlroute.cli.terminal")
local text = require("vlroute.cli.text")
local wording = require("vlroute.base.wording")

local SUFFIXES = {
  schema = "the environment's name is added to the schema",
  table = "the environment's name is added to the view's name",
  catalog = "the environment's name is added to the catalog",
  route = "the environment's name is added to the route, if there is one",
  none = "its owner's names already differ by environment",
}

---@param reason string
---@param origin vlroute.Origin?
---@return string
local function with_place(reason, origin)
  return origin and ("%s (%s)"):format(reason, problems.place(origin)) or reason
end

---@param answer vlroute.Answer
---@return string
local function verdict_on(answer)
  if answer.error then
    return "is overruled, and would fail: " .. answer.error
  elseif answer.won then
    return "wins"
  end
  return answer.value == nil and "defers" or "is overruled"
end

---@param answer vlroute.Answer
---@return table row
local function answer_row(answer)
  local layer = answer.layer == "bundled" and "bundled" or problems.place(answer.hook)
  local verdict = verdict_on(answer)
  local origin = not tables.equal(answer.origin, answer.hook) and answer.origin or nil
  local why = answer.reason and verdict .. ": " .. answer.reason or verdict
  return { "    " .. layer, answer.value or "-", with_place(why, origin), style = answer.won and "good" or "faint" }
end

---Each decision, and under it each layer's answer from the top, if there is more than the bundled one.
---@param explanation vlroute.Explanation
---@return table[] rows
local function decision_rows(explanation)
  local rows = {}
  for _, decision in ipairs(explanation.decisions) do
    local why = with_place(decision.reason or "a policy's answer", decision.origin)
    if decision.hook ~= "views" or decision.origin or decision.answers[2] then -- else nobody has asked for anything
      rows[#rows + 1] = { "  " .. decision.hook:gsub("_", " "), decision.value or "-", why }
    end
    if #decision.answers > 1 then
      for i = #decision.answers, 1, -1 do
        rows[#rows + 1] = answer_row(decision.answers[i])
      end
    end
  end
  local suffix = explanation.suffix
  if suffix then
    rows[#rows + 1] = { "  suffix", suffix.target, with_place(SUFFIXES[suffix.target], suffix.origin) }
  end
  if explanation.is_removed then
    rows[1] = { "  gateway", explanation.gateway, "as it last was: the model has been removed" }
  elseif explanation.is_remote then
    rows[1] = { "  gateway", explanation.gateway, "as stored: its project is not loaded" }
    rows[2] = explanation.route and { "  published catalog", explanation.route, "as stored" }
  end
  return rows
end

---@param explanation vlroute.Explanation
---@return string
local function history_line(explanation)
  local stored = explanation.stored
  if not (stored and stored.apply) or explanation.is_removed then
    return ""
  elseif stored.withheld then
    return ("\nThe last apply of %s gave it no new view: it %s.\n"):format(stored.environment, stored.withheld)
  end
  local apply = ("apply %d of %s"):format(stored.apply, stored.environment)
    .. (stored.at and (" (%s, by %s)"):format(stored.at, stored.by) or "")
  local views, is_reshaped = tables.list(), false
  for i, published in ipairs(stored.published) do
    views[i] = published.view
    is_reshaped = is_reshaped or not tables.equal(published.shape, (explanation.published[i] or {}).shape)
  end
  if explanation.is_remote or tables.equal(views, explanation.views) then
    local pending = is_reshaped and " The shape above is not applied yet: see `vlroute plan`." or ""
    return ("\nThis was decided by %s.%s\n"):format(apply, pending)
  elseif not stored.view then
    return ("\nIt has no view there yet, as of %s.\n"):format(apply)
  end
  local names = wording.series(tables.map(views, relations.show))
  return ("\nIts %s now %s, as %s decided.\n"):format(views[2] and "views are" or "view is", names, apply)
end

---@param explanation vlroute.Explanation
---@param paint vlroute.Paint
---@return string
local function as_text(explanation, paint)
  local is_unknown = explanation.view and not explanation.table
  local table_name = is_unknown and "only SQLMesh's state has its name" or text.relation(explanation.table)
  local outcome = { { "  table", table_name }, { "  view", "-" } }
  for i, published in ipairs(explanation.published) do
    local has_key = published.key ~= "main" or explanation.published[2]
    local below = text.details(details.of_view(published), paint, "  ")
    outcome[i + 1] =
      { has_key and "  view " .. published.key or "  view", text.relation(published.view), below = below }
  end
  for _, kept in ipairs(explanation.stored and explanation.stored.kept or {}) do
    local now = kept.to and "it has moved to " .. relations.show(kept.to) or "its model is gone"
    local name = ("%s, kept until %s; %s"):format(relations.show(kept.relation), kept["until"], now)
    outcome[#outcome + 1] = { "  old name", name }
  end
  local title = with_place(relations.show(explanation.model) .. ", " .. explanation.kind, explanation.origin)
  return ("%s\n%s\nIn %s:\n%s%s"):format(
    paint("title", terminal.harmless(title)),
    terminal.columns(decision_rows(explanation), paint, { "  RULE", "ANSWER", "WHY" }),
    explanation.environment,
    terminal.columns(outcome, paint),
    terminal.harmless(history_line(explanation))
  )
end

---@type vlroute.Command
return {
  order = 11,
  summary = "Show each rule that decided a model's route and views",
  examples = { "vlroute explain sales.orders", "vlroute explain sales.orders dev" },
  arguments = { { "model", "A model's name, the end of it, a view's name, or dbt's name for it" }, text.ENV },
  flags = { "from_files" },
  run = function(options, args)
    return require("vlroute.api").explain(args.model, options)
  end,
  text = as_text,
}
