-- A plan as a comment on a pull request.
local audience = require("vlroute.api.audience")
local changes = require("vlroute.api.changes")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local LONGEST_OPEN_LIST = 10
local LONGEST_VALUE = 2000 -- bytes, so that one long definition leaves room for the rest
local MOST_BYTES = 65000 -- GitHub refuses a comment of more than 65,536 characters

---@param character string
---@return string
local function entity(character)
  return character:find("%c") and " " or ("&#%d;"):format(character:byte())
end

---Text in which no character has a meaning to Markdown or HTML.
---@param text string
---@return string
local function plain(text)
  return (text:gsub("[^%w ,\128-\255]", entity))
end

---@param name string
---@return string
local function code(name)
  if name:find('^[%w_.,()@%- "$\128-\255]+$') then
    return "`" .. name .. "`"
  end
  return "<code>" .. plain(name) .. "</code>"
end

---@param group vlroute.Change[] # of one kind
---@return string
local function counted(group)
  local kind, count = group[1].kind, 0
  for _, change in ipairs(group) do
    count = count + (change.views or 1)
  end
  return wording.count(count, kind == "build" and "table" or "view")
    .. " to "
    .. (kind == "grant" and "change grants on" or kind)
end

---Its lines stay apart, since a comment in SQL ends with its line.
---@param value string
---@return string
local function quoted(value)
  local start = #value > LONGEST_VALUE and value:sub(1, LONGEST_VALUE):gsub("[\192-\255][\128-\191]*$", "") or value
  local shown = start:find("^[%w_][%w_., ]*$") and "`" .. start .. "`"
    or "<code>" .. start:gsub("[^\n]+", plain):gsub("\n", "<br>") .. "</code>"
  return start == value and shown
    or ("%s **and %d more bytes**, which `vlroute plan` shows"):format(shown, #value - #start)
end

---@param detail vlroute.Detail
---@return string
local function describe_detail(detail)
  return (detail.widens and "⚠️ **%s**" or "%s"):format(plain(detail.says))
    .. (detail.value and ": " .. quoted(detail.value) or "")
    .. (detail.was and "<br>was: " .. quoted(detail.was) or "")
end

---@param note vlroute.Note
---@return string
local function describe_note(note)
  return ("Note %d, on %d views: %s"):format(note.number, note.views, describe_detail(note))
end

---@param change vlroute.Change
---@return string
local function headline(change)
  if change.views then
    return ("%s (%s)"):format(change.name, plain(change.reason))
  elseif change.from then
    return ("%s → %s"):format(code(change.from), code(change.name))
  elseif change.successor then
    return ("%s (now %s)"):format(code(change.name), code(change.successor))
  elseif change.kind == "remove" then
    return code(change.name)
  end
  return ("%s (%s)"):format(code(change.kind == "build" and change.model or change.name), plain(change.reason))
end

---@param change vlroute.Change
---@return string
local function describe(change)
  local parts = { headline(change) }
  for _, note in ipairs(change.notes or {}) do
    parts[#parts + 1] = (note.widens and ", ⚠️ **note %d**" or ", note %d"):format(note.number)
  end
  for _, detail in ipairs(change.details or {}) do
    parts[#parts + 1] = "\n  - " .. describe_detail(detail)
  end
  return table.concat(parts)
end

---@param kept vlroute.KeptName
---@return string
local function describe_kept(kept)
  local now = kept.to and "now " .. code(relations.show(kept.to)) or "its model is gone"
  return ("%s, until %s (%s)"):format(code(relations.show(kept.relation)), kept["until"], now)
end

---@param affected vlroute.AffectedView
---@return string
local function describe_affected(affected)
  local lines =
    { (affected.fate == "breaks" and "⚠️ %s **%s**" or "%s %s"):format(code(affected.name), affected.says) }
  for verb, names in tables.sorted({ read = affected.readers, used = affected.exposures }) do
    for i = 1, math.min(#names, LONGEST_OPEN_LIST) do
      lines[#lines + 1] = ("%s by %s"):format(verb, code(names[i]))
    end
    lines[#lines + 1] = #names > LONGEST_OPEN_LIST and ("and %d more"):format(#names - LONGEST_OPEN_LIST) or nil
  end
  return table.concat(lines, "\n  - ")
end

---@param problem vlroute.Problem
---@return string
local function describe_warning(problem)
  local lines = {}
  for line in problems.format(problem):gsub("^warning: ", ""):gmatch("[^\n]+") do
    lines[#lines + 1] = plain(line)
  end
  return table.concat(lines, "<br>")
end

---A list under its title, folded if it is long, unless it begins with something that breaks readers or may show them more.
---@generic T
---@param title string
---@param items T[]
---@param show fun(item: T): string
---@param most integer
---@return string
local function list(title, items, show, most)
  local lines = {}
  for i = 1, math.min(#items, most) do
    lines[i] = "- " .. show(items[i])
  end
  if #items > most then
    lines[#lines + 1] = ("- and %d more, which `vlroute plan` lists"):format(#items - most)
  end
  local first = items[1] --[[@as table]]
  local form = #items > LONGEST_OPEN_LIST
      and not (first.widens or first.fate == "breaks")
      and "<details><summary><b>%s</b></summary>\n\n%s\n\n</details>"
    or "**%s**\n\n%s"
  return form:format(title, table.concat(lines, "\n"))
end

---@param all vlroute.Change[]
---@return vlroute.Change[][]
local function by_kind(all)
  return tables.group(all, function(change)
    return change.kind
  end)
end

---@param plan vlroute.PlanResult
---@param all vlroute.Change[]
---@return string
local function summary(plan, all)
  if all[1] then
    return wording.series(tables.map(by_kind(all), counted)) .. "."
  elseif plan.changed_models > 0 then
    return ("No DDL; only the records of %s change."):format(wording.count(plan.changed_models, "model"))
  end
  return "No changes: the environment is up to date."
end

---@param plan vlroute.PlanResult
---@param warnings vlroute.Problem[]
---@param all vlroute.Change[]
---@param notes vlroute.Note[]
---@param affected vlroute.AffectedView[]
---@param most integer # items to a list
---@return string
local function render(plan, warnings, all, notes, affected, most)
  local blocks = { "## vlroute plan for " .. code(plan.environment), summary(plan, all) }
  local has_moves, caution = false, changes.caution(all)
  blocks[#blocks + 1] = caution and ("⚠️ **%s**"):format(caution)
  if affected[1] then
    local title = wording.count(#affected, "view") .. " with known readers"
    tables.extend(blocks, { "### Who is affected", list(title, affected, describe_affected, most) })
  end
  if warnings[1] then
    blocks[#blocks + 1] = list(wording.count(#warnings, "warning"), warnings, describe_warning, most)
  end
  if notes[1] then
    blocks[#blocks + 1] = list("What many views have in common", notes, describe_note, most)
  end
  local by_gateway = {}
  for _, change in ipairs(all) do
    tables.add_to(by_gateway, change.gateway, change)
  end
  for gateway, own in tables.sorted(by_gateway) do
    blocks[#blocks + 1] = gateway == "" and "### Default gateway" or "### Gateway " .. code(gateway)
    for _, group in ipairs(by_kind(own)) do
      blocks[#blocks + 1] = list(counted(group), group, describe, most)
      has_moves = has_moves or group[1].kind == "move"
    end
  end
  if plan.kept[1] then
    blocks[#blocks + 1] = "### Kept for readers"
    blocks[#blocks + 1] = list(wording.count(#plan.kept, "old name"), plan.kept, describe_kept, most)
  end
  if has_moves then
    blocks[#blocks + 1] = "> " .. changes.MOVED_GRANTS
  end
  return table.concat(blocks, "\n\n") .. "\n"
end

---@param plan vlroute.PlanResult
---@param warnings vlroute.Problem[]
---@return string
return function(plan, warnings)
  local actions, notes = changes.in_brief(plan)
  local all, affected = changes.of(actions), audience(plan, code)
  local most = MOST_BYTES // 10 -- no line is shorter than that
  local text = render(plan, warnings, all, notes, affected, most)
  while #text > MOST_BYTES and most > 0 do
    most = most * 2 // 3
    text = render(plan, warnings, all, notes, affected, most)
  end
  return text
end
