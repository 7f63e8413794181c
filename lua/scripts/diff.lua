-- What differs between two environments, or two checkouts.
local vlroute = require("vlroute")
local show = vlroute.resolver.show

local parser = vlroute.parser([[
Compares two sides. Each is a stored environment; else a checkout's folder, within which -p applies; else an
environment as the files would make it. Write ./NAME for a folder that has an environment's name.]])
parser:argument("old")
parser:argument("new")
parser:option("--environment", "The environment in which checkouts are compared", "prod")
parser:option("--format", "text or json", "text"):choices({ "text", "json" })
parser:flag("--exit-code", "Exit with 3 if there are differences")
local args = parser:parse()

---@param side string
---@return vlroute.ModelResult[]
local function models_of(side)
  local is_path = side:find("/") or side:find("^%.")
  for _, stored in ipairs(is_path and {} or vlroute.environments().environments) do
    if stored.name == vlroute.resolver.environment(side) then
      return vlroute.load({ environment = side, stored = true }).models
    end
  end
  local folder <close> = io.open(side .. "/.")
  if not folder and not is_path then
    io.stderr:write(("warning: %s is not stored, so it is taken as the files would make it\n"):format(side))
    return vlroute.load({ environment = side }).models
  end
  local projects = {}
  for i, project in ipairs(vlroute.options().projects) do
    projects[i] = side .. "/" .. project
  end
  return vlroute.load({ projects = projects, environment = args.environment, cache = false }).models
end

---@param model vlroute.ModelResult?
---@return table?
local function facts_of(model)
  return model and { gateway = model.gateway, table = model.table, view = model.view }
end

---@param old vlroute.ModelResult?
---@param new vlroute.ModelResult?
---@return string?
local function change_of(old, new)
  if not old or not new then
    return old and "removed" or "added"
  elseif old.view and new.view and show(old.view) ~= show(new.view) then
    return old.data_hash == new.data_hash and "moved" or "changed"
  end
  return (old.data_hash ~= new.data_hash or old.metadata_hash ~= new.metadata_hash) and "changed" or nil
end

---@param item {old: table?, new: table?}
---@return string # its view's name, or both if they differ
local function views_of(item)
  local old = item.old and item.old.view and show(item.old.view)
  local new = item.new and item.new.view and show(item.new.view)
  if old and new and old ~= new then
    return old .. " -> " .. new
  end
  return new or old or ""
end

local sides, ids = { old = {}, new = {} }, {}
for _, side in ipairs({ "old", "new" }) do
  for _, model in ipairs(models_of(args[side])) do
    if not sides.old[model.id] then
      ids[#ids + 1] = model.id
    end
    sides[side][model.id] = model
  end
end
table.sort(ids)

local changes = vlroute.json.list()
for _, id in ipairs(ids) do
  local old, new = sides.old[id], sides.new[id]
  local change = change_of(old, new)
  if change then
    changes[#changes + 1] = { change = change, model = (new or old).model, old = facts_of(old), new = facts_of(new) }
  end
end

if args.format == "json" then
  print(vlroute.json.encode({ old = args.old, new = args.new, changes = changes }, 2))
else
  for _, item in ipairs(changes) do
    print((("%-8s %s  %s"):format(item.change, show(item.model), views_of(item)):gsub("%c", "?")))
  end
  print(#changes == 1 and "1 model differs." or ("%d models differ."):format(#changes))
end
return args.exit_code and changes[1] and 3 or 0
