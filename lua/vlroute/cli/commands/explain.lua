local problems = require("vlroute.problems")
local relations = require("vlroute.relations")
local tables = require("vlroute.tables")
local terminal = require("vlroute.cli.terminal")
local text = require("vlroute.cli.text")

---@param explanation vlroute.Explanation
---@param paint vlroute.Paint
---@return string
local function as_text(explanation, paint)
  local rows = tables.map(explanation.decisions, function(decision)
    local place = decision.origin and (" (%s)"):format(problems.place(decision.origin)) or ""
    return {
      "  " .. decision.hook:gsub("_", " "),
      decision.value or "-",
      (decision.reason or "a policy's answer") .. place,
    }
  end)
  local outcome = { { "  table", text.relation(explanation.table) }, { "  view", text.relation(explanation.view) } }
  local title = ("%s, %s (%s)"):format(
    relations.show(explanation.model),
    explanation.kind,
    problems.place(explanation.origin)
  )
  return ("%s\n%s\nIn %s:\n%s"):format(
    paint("title", terminal.harmless(title)),
    terminal.columns(rows, paint),
    explanation.environment,
    terminal.columns(outcome, paint)
  )
end

---@type vlroute.Command
return {
  order = 11,
  summary = "Show each rule that decided a model's route",
  examples = { "vlroute explain sales.orders", "vlroute explain sales.orders dev" },
  arguments = { { "model", "A model's name, the end of it, or its view's name" }, text.ENV },
  run = function(options, args)
    return require("vlroute").explain(args.model, options)
  end,
  formats = { text = as_text },
}
