-- The published views, and dbt's exposures, that a change to a model or a gateway reaches.
local vlroute = require("vlroute")
local show = vlroute.resolver.show

local parser =
  vlroute.parser("Lists the views of a model, or of a gateway's models, and of all that read them, in any project.")
parser:argument("name", "A model's name or the end of it, a view's name, or a gateway's"):args("?")
parser:argument("env", "The environment (default: as for `vlroute routes`)"):args("?")
parser:flag("--stored", "Look only in the store, and not at the files")
parser:option("--format", "text or json", "text"):choices({ "text", "json" })
local args = parser:parse()
local name = args.name or vlroute.options().gateway or parser:error("name a model or a gateway")

local has_store, loaded = pcall(vlroute.load, { environment = args.env, stored = args.stored, with_stored = true })
if not has_store then
  loaded = vlroute.load({ environment = args.env, stored = args.stored })
  io.stderr:write("warning: the store cannot be read, so the projects that are not loaded are left out\n")
end
local models = loaded.models

---@param relation vlroute.Relation?
---@return boolean
local function is_named(relation)
  return relation ~= nil and ("." .. show(relation)):lower():sub(-#name - 1) == "." .. name:lower()
end

local readers, reached, queue = {}, {}, {}
for _, model in ipairs(models) do
  local is_start = model.gateway == name:lower() or is_named(model.model)
  for _, view in ipairs(model.views) do
    is_start = is_start or is_named(view)
  end
  if is_start then
    reached[model.id], queue[#queue + 1] = { model = model.model }, model
  end
  for _, parent in ipairs(model.parents) do
    readers[parent] = readers[parent] or {}
    table.insert(readers[parent], model)
  end
end
for _, model in ipairs(queue) do -- it grows as readers are found
  for _, reader in ipairs(readers[model.id] or {}) do
    if not reached[reader.id] then
      reached[reader.id], queue[#queue + 1] = { model = reader.model, is_reader = true }, reader
    end
  end
end

local views, exposures, unsure, listed = vlroute.json.list(), vlroute.json.list(), vlroute.json.list(), {}
for _, model in ipairs(models) do
  local found, through = reached[model.id], nil
  for _, parent in ipairs(found and found.is_reader and model.parents or {}) do
    through = through or reached[parent] and reached[parent].model
  end
  for _, view in ipairs(found and model.views or {}) do
    views[#views + 1] =
      { view = view, model = model.model, project = model.project, owner = model.owner, through = through }
  end
  for _, exposure in ipairs(found and model.exposures or {}) do
    local key = model.project .. "\n" .. exposure.name
    local item = exposure --[[@as table]]
    exposures[#exposures + 1] = not listed[key] and item or nil
    listed[key], item.project, item.through = true, model.project, model.model
  end
  unsure[#unsure + 1] = not found and model.may_read_more and model.model or nil
end

if not next(reached) then
  io.stderr:write(
    ("error: no model or gateway of a model is named %s\nhelp: `vlroute routes` lists them\n"):format(name)
  )
  return 1
elseif unsure[1] then
  local warning = "warning: dbt's files do not tell all that %s%s reads, so the change may reach more\n"
  local others = unsure[2] and (" (and %d more)"):format(#unsure - 1) or ""
  io.stderr:write(
    warning:format(show(unsure[1]):gsub("%c", "?"), others),
    "help: use a manifest, with --dbt-manifest\n"
  )
end
if args.format == "json" then
  print(vlroute.json.encode({ name = name, views = views, exposures = exposures, unsure = unsure }, 2))
  return
end
local rows, width = {}, #"VIEW OR EXPOSURE"
for i, item in ipairs(views) do
  local why = item.through and "reads " .. show(item.through) or "directly"
  rows[i] = { show(item.view), why .. (item.owner and "; owner " .. item.owner or "") }
end
for _, exposure in ipairs(exposures) do
  local owner = exposure.owner and (exposure.owner.name or exposure.owner.email)
  local why = "reads " .. show(exposure.through) .. (type(owner) == "string" and "; owner " .. owner or "")
  rows[#rows + 1] = { ("%s %s"):format(exposure.type or "exposure", exposure.name), why }
end
for _, row in ipairs(rows) do
  width = math.max(width, #row[1])
end
table.insert(rows, 1, rows[1] and { "VIEW OR EXPOSURE", "HOW IT IS REACHED" })
for _, row in ipairs(rows) do -- each after what it reads
  print(((row[1] .. (" "):rep(width - #row[1] + 2) .. row[2]):gsub("%c", "?")))
end
print(("A change to %s reaches %d %s."):format(name, #views, #views == 1 and "view" or "views"))
