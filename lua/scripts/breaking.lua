-- What readers would lose if an environment were promoted, and who they are.
local vlroute = require("vlroute")
local list, show = vlroute.json.list, vlroute.resolver.show

local parser = vlroute.parser([[
Holds a stored environment against prod: views and columns that would go, and types that would change.
Exits with 3 if there are any, or if some view cannot be judged.]])
parser:argument("env", "The environment, such as a pull request's; apply it first")
parser:option("--against", "The environment that readers use", "prod")
parser:option("--format", "text, json or markdown", "text"):choices({ "text", "json", "markdown" })
local args = parser:parse()

local MOST_BYTES = 65000 -- GitHub refuses a comment of more than 65,536 characters
local MOST_LINES = 20 -- under one view, in such a comment
local KEEPS_CASE = { postgres = true, snowflake = true } -- where "Email" and email are two columns

local live = vlroute.load({ environment = args.against, stored = true })
local candidate = vlroute.load({ environment = args.env, stored = true })

---A dbt model has another name in each target, and so has any model on another gateway.
---@param model vlroute.ModelResult
---@return string
local function place_free(model)
  return model.node or table.concat({ model.project_id, model.model.schema or "", model.model.name }, "\0")
end

local by_id, by_name, gateways, applied = {}, {}, {}, {}
for _, model in ipairs(candidate.models) do
  if model.table then
    by_id[model.node or model.id], by_name[place_free(model)] = model, model
    gateways[model.project_id .. "\0" .. model.gateway] = true
  end
end
for _, stored in ipairs(vlroute.environments().environments) do
  for _, id in ipairs(stored.name == candidate.environment and stored.applied_projects or {}) do
    applied[id] = true
  end
end

local in_files ---@type table<string, vlroute.ModelResult>?

---Only its files say what a dbt model would be called in the other environment's target.
---@param node string
---@return vlroute.ModelResult?
local function as_promoted(node)
  if not in_files then
    local options = { environment = args.against, from_files = true, on_warning = function() end }
    local is_read, loaded = pcall(vlroute.load, options)
    local is_usable = is_read and not vlroute.options().gateway
    in_files = {}
    for _, model in ipairs(is_usable and loaded.models or {}) do
      in_files[model.node or ""] = model
    end
    if not is_usable then
      local warning = "warning: dbt's files cannot be read for %s%s, so views that would move are not found\n"
      io.stderr:write(warning:format(live.environment, is_read and " with --gateway" or ""))
      io.stderr:write(("help: `vlroute plan %s` lists those\n"):format(live.environment))
    end
  end
  return in_files[node]
end

---@generic T: {key: string}
---@param views T[]
---@param key string
---@return T?
local function with_key(views, key)
  for _, view in ipairs(views) do
    if view.key == key then
      return view
    end
  end
end

---@param names string[]?
---@param column string
---@return boolean
local function has(names, column)
  for _, name in ipairs(names or {}) do
    if name:lower() == column:lower() then
      return true
    end
  end
  return false
end

---@class vlroute.Loss
---@field change "view_removed"|"view_moved"|"column_removed"|"column_hidden"|"type_changed"
---@field to vlroute.Relation?
---@field column string?
---@field was string? # its type
---@field now string?

---@param was {name: string, type: string}[]
---@param now {name: string, type: string}[]
---@param shape vlroute.ViewShape # that the view would have
---@param dialect string
---@param losses vlroute.Loss[]
local function compare_columns(was, now, shape, dialect, losses)
  local types, fold = {}, KEEPS_CASE[dialect:match("%a*")] and tostring or string.lower
  for _, column in ipairs(now) do
    types[fold(column.name)] = column.type
  end
  for _, column in ipairs(was) do
    local name, type = column.name, types[fold(column.name)]
    local is_hidden = has(shape.hide, name) or shape.columns and not has(shape.columns, name)
    if is_hidden or not type then
      table.insert(
        losses,
        { change = is_hidden and "column_hidden" or "column_removed", column = name, was = column.type }
      )
    elseif type ~= column.type then
      table.insert(losses, { change = "type_changed", column = name, was = column.type, now = type })
    end
  end
end

---@param a table?
---@param b table?
---@return boolean
local function differ(a, b)
  return vlroute.json.encode(a or {}) ~= vlroute.json.encode(b or {})
end

---@param old vlroute.ModelResult
---@param new vlroute.ModelResult
---@return string? # why what the environment has of the model says nothing of the change
local function why_untried(old, new)
  local was, is = old.fingerprint or "", new.fingerprint or ""
  local is_edited = was ~= is and was:match("^%a*") == is:match("^%a*")
  if new.has_failed or new.withheld and is_edited then
    return ("in %s its model %s"):format(candidate.environment, new.withheld)
  end
end

---@param old vlroute.ModelResult
---@param was vlroute.PublishedView # one of its views
---@return vlroute.Loss[]
---@return string? # why there may be more
local function judge(old, was)
  local is_elsewhere = old.node ~= nil or not gateways[old.project_id .. "\0" .. old.gateway]
  local new = by_id[old.node or old.id] or is_elsewhere and by_name[place_free(old)] or nil
  local is = new and with_key(new.published, was.key)
  if not is and not applied[old.project_id] then -- the environment has only a copy of prod's record
    return {}
  end
  local promoted = new and old.node and applied[old.project_id] and as_promoted(old.node)
  local before, wanted = with_key(old.chosen, was.key), new and with_key((promoted or new).chosen, was.key)
  if not new or not wanted then
    return { { change = "view_removed" } }
  end
  local losses, shape = {}, wanted.shape
  if before and (promoted or not is_elsewhere) and differ(before.name, wanted.name) then
    losses[1] = { change = "view_moved", to = wanted.name }
  end
  local doubt = why_untried(old, new)
  local is_left_to_prod = not is
    and not differ(shape.columns, was.shape.columns)
    and not differ(shape.hide, was.shape.hide)
  if not was.columns and not is_left_to_prod then
    return losses, ("its columns were never recorded in %s; the next apply there records them"):format(live.environment)
  elseif is and not is.columns then
    local cause = is.is_owners and "vlroute does not publish it" or "its columns were never recorded"
    doubt, is = ("%s in %s"):format(cause, candidate.environment), nil
  end
  compare_columns(was.columns or {}, is and is.columns or was.columns or {}, shape, old.dialect, losses)
  if not doubt and differ(shape.replace, (is or was).shape.replace) then
    doubt = ("what stands for a column changes, and %s has no such view to show its type"):format(candidate.environment)
  end
  return losses, doubt
end

local audiences ---@type table<string, vlroute.ViewReaders>?

---Those who read a model by its own name lose only what its table loses.
---@param view vlroute.Relation
---@param is_table_changed boolean
---@return vlroute.KnownReader[]
---@return vlroute.KnownExposure[]
local function audience_of(view, is_table_changed)
  if not audiences then
    audiences = {}
    for _, found in ipairs(vlroute.readers({ environment = args.against }).views) do
      audiences[show(found.relation)] = found
    end
  end
  local found, readers = audiences[show(view)], list()
  for _, reader in ipairs(found.readers) do
    local reads_view = reader.built_by ~= "vlroute" and not differ(reader.reads, view)
    readers[#readers + 1] = (is_table_changed or reads_view) and reader or nil
  end
  return readers, found.exposures
end

local views = list()
for _, old in ipairs(live.models) do
  for _, was in ipairs(old.published) do
    local losses, doubt = {}, nil
    if not was.is_owners then
      losses, doubt = judge(old, was)
    end
    local is_table_changed = doubt ~= nil or not by_id[old.node or old.id]
    for _, loss in ipairs(losses) do
      is_table_changed = is_table_changed or loss.change == "column_removed" or loss.change == "type_changed"
    end
    if losses[1] or doubt then
      local view = { view = was.view, model = old.model, key = was.key, project = old.project, owner = old.owner }
      view.losses, view.unknown = list(losses), doubt
      view.readers, view.exposures = audience_of(was.view, is_table_changed)
      table.insert(views, view)
    end
  end
end
table.sort(views, function(a, b)
  return (a.losses[1] and "a" or "b") .. show(a.view) < (b.losses[1] and "a" or "b") .. show(b.view)
end)

local SAYS = {
  view_removed = "the view goes",
  view_moved = "the view moves to {to}",
  column_removed = "the column {column} goes",
  column_hidden = "the column {column} is hidden",
  type_changed = "the column {column} changes from {was} to {now}",
}

---@param view table
---@param quote fun(text: string): string # for the names in it, which are users'
---@return string[]
local function lines_of(view, quote)
  local lines = {}
  for i, loss in ipairs(view.losses) do
    lines[i] = SAYS[loss.change]:gsub("{(%a+)}", function(field)
      return quote(field == "to" and show(loss.to) or loss[field])
    end)
  end
  lines[#lines + 1] = view.unknown and "cannot tell: " .. quote(view.unknown)
  for _, reader in ipairs(view.readers) do
    lines[#lines + 1] = "read by " .. quote(reader.title)
  end
  for _, exposure in ipairs(view.exposures) do
    lines[#lines + 1] = "used by " .. quote(exposure.title)
  end
  lines[#lines + 1] = not (view.readers[1] or view.exposures[1]) and "no reader is known, but there may be others"
    or nil
  return lines
end

---@return string
local function verdict()
  local broken = 0
  for _, view in ipairs(views) do
    broken = broken + (view.losses[1] and 1 or 0)
  end
  local unsure, sentences = #views - broken, {}
  sentences[#sentences + 1] = broken > 0 and ("%d %s would break."):format(broken, broken == 1 and "view" or "views")
    or nil
  sentences[#sentences + 1] = unsure > 0
      and ("%d %s cannot be judged, so this is not known to be safe."):format(unsure, unsure == 1 and "view" or "views")
    or nil
  return sentences[1] and table.concat(sentences, " ") or "No view would go, lose a column or change a type."
end

---@param text string
---@return string
local function on_one_line(text)
  return (text:gsub("%c", "?"))
end

---@param text string
---@return string # in which no character has a meaning to Markdown or HTML
local function inert(text)
  return (
    on_one_line(text):gsub("[^%w ,\128-\255]", function(character)
      return ("&#%d;"):format(character:byte())
    end)
  )
end

---@param name string
---@return string
local function code(name)
  return name:find('^[%w_.,;()@%- "$\128-\255]+$') and "`" .. name .. "`" or "<code>" .. inert(name) .. "</code>"
end

local function print_markdown()
  local title = ("## If %s were promoted to %s"):format(code(candidate.environment), code(live.environment))
  print(("%s\n\n%s**%s**\n"):format(title, views[1] and "⚠️ " or "", verdict()))
  local room = MOST_BYTES - 1000
  for i, view in ipairs(views) do
    local lines = lines_of(view, code)
    local more = #lines > MOST_LINES and ("\n  - and %d more"):format(#lines - MOST_LINES) or ""
    local item = ("- %s\n  - %s%s"):format(
      code(show(view.view)),
      table.concat(lines, "\n  - ", 1, math.min(#lines, MOST_LINES)),
      more
    )
    room = room - #item - 1
    if room < 0 then
      return print(("- and %d more, which `--format text` lists"):format(#views - i + 1))
    end
    print(item)
  end
end

if args.format == "json" then
  local result =
    { environment = candidate.environment, against = live.environment, is_safe = not views[1], views = views }
  print(vlroute.json.encode(result, 2))
elseif args.format == "markdown" then
  print_markdown()
else
  for _, view in ipairs(views) do
    print(("%s\n  %s\n"):format(on_one_line(show(view.view)), table.concat(lines_of(view, on_one_line), "\n  ")))
  end
  print(verdict())
end
return views[1] and 3 or 0
