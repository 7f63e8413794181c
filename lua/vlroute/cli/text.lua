-- Routes and plans as text, for the commands that share them.
local audience = require("vlroute.api.audience")
local changes = require("vlroute.api.changes")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")
local terminal = require("vlroute.cli.terminal")
local wording = require("vlroute.base.wording")

local text = {}

text.ENV = { "env", "The environment (default: default_target_environment, else prod)", count = "?" }

local STYLES = { build = "changed", leave_table = "changed", publish = "good", grant = "good", adopt = "good" }

---@param relation vlroute.Relation?
---@return string
function text.relation(relation)
  return relation and relations.show(relation) or "-"
end

---@param result {routes: vlroute.RouteResult[]}
---@param paint vlroute.Paint
---@return string
function text.routes(result, paint)
  local rows = {}
  for _, route in ipairs(result.routes) do
    local model = relations.show({ schema = route.model.schema, name = route.model.name })
    local gateway, catalog = route.gateway ~= "" and route.gateway or "-", (route.table or route.model).catalog or "-"
    for i = 1, math.max(#route.views, 1) do -- each line is whole, for grep
      rows[#rows + 1] = { model, route.kind, gateway, catalog, text.relation(route.views[i]) }
    end
  end
  return rows[1]
      and terminal.columns(terminal.sorted(rows), paint, { "MODEL", "KIND", "GATEWAY", "STORED IN", "PUBLISHED AS" })
    or "No models.\n"
end

---@param detail vlroute.Detail
---@param paint vlroute.Paint
---@param indent string
---@return string # a line that a user's text begins has a bar, so that it cannot pass for one of vlroute's
local function detail_lines(detail, paint, indent)
  local function kept_in(words)
    return (terminal.harmless(words):gsub("\n", "\n" .. indent .. "    | "))
  end
  local line = kept_in(detail.value and detail.says .. ": " .. detail.value or detail.says)
  return indent
    .. (detail.widens and paint("error", "! " .. line) or "  " .. line)
    .. (detail.was and ("\n%s    was: %s"):format(indent, kept_in(detail.was)) or "")
end

---@param details vlroute.Detail[]?
---@param paint vlroute.Paint
---@param indent string
---@return string? # to stand below a row
function text.details(details, paint, indent)
  local lines = tables.map(details or {}, function(detail)
    return detail_lines(detail, paint, indent)
  end)
  return lines[1] and table.concat(lines, "\n")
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
---@return string # each kind of action in its turn, and within that by name
function text.actions(result, paint)
  local rows = tables.map(result.actions, function(action)
    local subject = action.op == "build" and action.model or action.relation
    local name = subject and relations.show(subject) or action.environment
    local note = note_on(action)
    for _, shared in ipairs(action.notes or {}) do
      note = ("%s [%s%d]"):format(note, shared.widens and "!" or "", shared.number)
    end
    return {
      (action.op:gsub("_", " ")),
      action.alike and wording.count(#action.alike, "view") or name,
      note,
      below = action.details and text.details(action.details, paint, "  "),
      style = STYLES[action.op] or "bad",
    }
  end)
  local ordered = {}
  for _, group in
    ipairs(tables.group(rows, function(row)
      return row[1]
    end))
  do
    tables.extend(ordered, terminal.sorted(group, 2))
  end
  return rows[1] and terminal.columns(ordered, paint, { "ACTION", "NAME", "WHY" }) or ""
end

---@param note vlroute.Note
---@param paint vlroute.Paint
---@return string
local function note_lines(note, paint)
  local title = ("[%s%d] each of %d views"):format(note.widens and "!" or "", note.number, note.views)
  return ("%s\n%s\n"):format(title, detail_lines(note, paint, "  "))
end

---@param affected vlroute.AffectedView
---@param paint vlroute.Paint
---@return string
local function affected_lines(affected, paint)
  local title = terminal.harmless(("%s %s"):format(affected.name, affected.says))
  local lines = { affected.fate == "breaks" and paint("error", "! " .. title) or "  " .. title }
  for i, name in ipairs(tables.join(affected.readers, affected.exposures)) do
    lines[i + 1] = ("    %s by %s"):format(affected.readers[i] and "read" or "used", name:gsub("\n", " "))
  end
  return table.concat(lines, "\n") .. "\n"
end

---@param kept vlroute.KeptName[]
---@param paint vlroute.Paint
---@return string
function text.kept(kept, paint)
  local rows = tables.map(kept, function(name)
    return { relations.show(name.relation), name.to and relations.show(name.to) or "(its model is gone)", name["until"] }
  end)
  return terminal.columns(rows, paint, { "OLD NAME", "MOVED TO", "KEPT UNTIL" })
end

---@param kept vlroute.KeptName[]
---@return string
local function kept_line(kept)
  local ends = tables.distinct(tables.map(kept, function(name)
    return name["until"]
  end))
  return ("%s kept for readers, %suntil %s."):format(
    wording.count(#kept, "old name is", "old names are"),
    ends[2] and "the last " or "",
    ends[#ends]
  )
end

---@param plan vlroute.PlanResult
---@param paint vlroute.Paint
---@param is_done boolean?
---@return string
function text.plan(plan, paint, is_done)
  local counts, has_moves = { build = 0, publish = 0, grant = 0, demote = 0 }, false
  for _, action in ipairs(plan.actions) do
    counts[action.op] = counts[action.op] + 1
    has_moves = has_moves or action.from ~= nil
  end
  local lines = {}
  local subject = plan.to and ("%s, back to apply %d"):format(plan.environment, plan.to) or plan.environment
  if plan.actions[1] then
    local actions, notes = changes.in_brief(plan)
    local summary = is_done and "%s: %d built, %d published, %s%d demoted."
      or "%s: %d to build, %d to publish, %s%d to demote."
    local granted = counts.grant > 0
        and (is_done and "%d with changed grants, " or "%d to change grants on, "):format(counts.grant)
      or ""
    local noted = tables.map(notes, function(note)
      return note_lines(note, paint)
    end)
    local affected = tables.map(audience(plan), function(view)
      return affected_lines(view, paint)
    end)
    local caution = changes.caution(actions)
    lines[1] = text.actions({ actions = actions }, paint)
      .. (noted[1] and "\n" .. table.concat(noted) or "")
      .. (affected[1] and "\nWho is affected:\n" .. table.concat(affected) or "")
    lines[2] = paint("title", summary:format(subject, counts.build, counts.publish, granted, counts.demote))
    lines[3] = caution and paint("error", "! " .. caution)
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
    lines[#lines + 1] = changes.MOVED_GRANTS
  end
  if plan.kept[1] then
    lines[#lines + 1] = kept_line(plan.kept)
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
