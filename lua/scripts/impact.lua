-- The published views that a change to a model or a gateway reaches.
local vlroute = require("vlroute")
local show = vlroute.resolver.show

local parser = vlroute.parser("Lists the views of a model, or of a gateway's models, and of all that read them.")
parser:argument("name", "A model's name or the end of it, a view's name, or a gateway's"):args("?")
parser:argument("env", "The environment (default: as for `vlroute routes`)"):args("?")
parser:flag("--stored", "Look in the store, which has the projects that are not loaded too")
parser:option("--format", "text or json", "text"):choices({ "text", "json" })
local args = parser:parse()
local name = args.name or vlroute.options().gateway or parser:error("name a model or a gateway")

local models = vlroute.load({ environment = args.env, stored = args.stored }).models

---@param relation vlroute.Relation?
---@return boolean
local function is_named(relation)
  return relation ~= nil and ("." .. show(relation)):lower():sub(-#name - 1) == "." .. name:lower()
end

-- Each model comes after those that it reads, so one pass reaches them all.
local reached, views = {}, vlroute.json.list()
for _, model in ipairs(models) do
  local is_start = model.gateway == name:lower() or is_named(model.model)
  for _, view in ipairs(model.views) do
    is_start = is_start or is_named(view)
  end
  local through
  for _, parent in ipairs(is_start and {} or model.parents) do
    through = through or reached[parent]
  end
  if is_start or through then
    reached[model.id] = model.model
  end
  for _, view in ipairs(reached[model.id] and model.views or {}) do
    views[#views + 1] =
      { view = view, model = model.model, project = model.project, owner = model.owner, through = through }
  end
end

if not next(reached) then
  io.stderr:write(
    ("error: no model or gateway of a model is named %s\nhelp: `vlroute routes` lists them\n"):format(name)
  )
  return 1
elseif args.format == "json" then
  print(vlroute.json.encode({ name = name, views = views }, 2))
  return
end
for _, item in ipairs(views) do
  local why = item.through and "reads " .. show(item.through) or "directly"
  print((("%s  %s%s"):format(show(item.view), why, item.owner and "; owner " .. item.owner or ""):gsub("%c", "?")))
end
print(("A change to %s reaches %d %s."):format(name, #views, #views == 1 and "view" or "views"))
