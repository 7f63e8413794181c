-- Routes and plans as text, for the commands that share them.
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")
local terminal = require("vlroute.cli.terminal")
local wording = require("vlroute.base.wording")

local text = {}

text.ENV = { "env", "The environment (default: default_target_environment, else prod)", count = "?" }

local STYLES = { build = "changed", leave_table = "changed", publish = "good", adopt = "good" }

---@param relation vlroute.Relation?
---@return string
function text.relation(relation)
  return relation and relations.show(relation) or "-"
end

---@param result {routes: vlroute.RouteResult[]}
---@param paint vlroute.Paint
---@return string
function text.routes(result, paint)
  local rows = tables.map(result.routes, function(route)
    local model = relations.show({ schema = route.model.schema, name = route.model.name })
    local catalog = (route.table or route.model).catalog or "-"
    return { model, route.kind, route.gateway ~= "" and route.gateway or "-", catalog, text.relation(route.view) }
  end)
  return rows[1] and terminal.columns(rows, paint, { "MODEL", "KIND", "GATEWAY", "STORED IN", "PUBLISHED AS" })
    or "No models.\n"
end

---@param action table # of a plan, the janitor or an adoption
---@return string
local function note_on(action)
  if action.from then
    return "moved from " .. text.relation(action.from)
  elseif action.store then
    return ("%s, from store %s"):format(action.environment, action.store)
  elseif action.op == "leave_table" then
    return "another store relies on it"
  end
  return action.reason or action.relation and action.environment or ""
end

---@param result {actions: table[]}
---@param paint vlroute.Paint
---@return string
function text.actions(result, paint)
  local rows = tables.map(result.actions, function(action)
    local subject = action.op == "build" and action.model or action.relation
    return {
      (action.op:gsub("_", " ")),
      subject and relations.show(subject) or action.environment,
      note_on(action),
      style = STYLES[action.op] or "bad",
    }
  end)
  return terminal.columns(rows, paint)
end

---@param plan vlroute.PlanResult
---@param paint vlroute.Paint
---@param is_done boolean?
---@return string
function text.plan(plan, paint, is_done)
  local counts, has_moves = { build = 0, publish = 0, demote = 0 }, false
  for _, action in ipairs(plan.actions) do
    counts[action.op] = counts[action.op] + 1
    has_moves = has_moves or action.from ~= nil
  end
  local lines = {}
  local subject = plan.to and ("%s, back to apply %d"):format(plan.environment, plan.to) or plan.environment
  if plan.actions[1] then
    local summary = is_done and "%s: %d built, %d published, %d demoted."
      or "%s: %d to build, %d to publish, %d to demote."
    lines[1] = text.actions(plan, paint)
    lines[2] = paint("title", summary:format(subject, counts.build, counts.publish, counts.demote))
  elseif plan.changed_models > 0 then
    lines[1] = ("%s: no DDL; only the records of %s %s."):format(
      subject,
      wording.count(plan.changed_models, "model"),
      is_done and "changed" or "change"
    )
  else
    lines[1] = ("%s is up to date."):format(subject)
  end
  if has_moves then
    lines[#lines + 1] = "Grants do not follow a view to its new name: give them again, or with policies/publishing.lua."
  end
  if plan.kept[1] then
    lines[#lines + 1] = ("%s kept for readers, until %s."):format(
      wording.count(#plan.kept, "old name is", "old names are"),
      plan.kept[1]["until"]
    )
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param plan vlroute.PlanResult
---@param paint vlroute.Paint
---@return string
function text.applied(plan, paint)
  return text.plan(plan, paint, true)
end

return text
