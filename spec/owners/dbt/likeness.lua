-- Holds each node that a hook gets from a dbt project's files against the one in target/manifest.json, field by field.
local json = require("vlroute.native.json")

local likeness = {}

-- It takes in every node, and puts what it finds in the model's description.
likeness.POLICY = [[
local json = require("vlroute").json
local manifest
local ADDED = { origins = true, unknown = true, description_doubt = true, content_hash = true, known_parents = true,
  parents_doubt = true, file = true, alias = true, columns = true, group = true }
local function compare(node, real, path, found)
  local keys = {}
  for key in pairs(real) do keys[key] = true end
  for key in pairs(node) do keys[key] = keys[key] or key ~= "unknown" and not (path == "" and ADDED[key]) or nil end
  for key in pairs(keys) do
    local ok, value = pcall(function() return node[key] end)
    local expected, place = real[key], path .. key
    if place:find("^columns%..*tags$") and ok and value and expected then
      value = table.move(value, 1, #value, 1, {}) -- dbt passes these through a set
      table.sort(value)
      table.sort(expected)
    end
    if place == "config.latest_version_pointer" and ok and not value then -- dbt 1.12 has an empty one
      value = expected and not next(expected) and expected or nil
    end
    if not ok then
      table.insert(found.unknown, place)
    elseif type(value) == "table" and type(expected) == "table" then
      compare(value, expected, place .. ".", found)
    elseif value ~= expected and not (value == json.null and expected == nil) then
      table.insert(found.different, ("%s: %s, not %s"):format(place, tostring(value), tostring(expected)))
    end
  end
end
local function take(node, ctx)
  manifest = manifest or json.decode(ctx.read("target/manifest.json"))
  local id, found = node.unique_id, { unknown = {}, different = {} }
  local real = manifest.nodes[id] or manifest.sources[id] or manifest.exposures[id]
  if real then
    compare(node, real, "", found)
  else
    found.different[1] = "it is not in the manifest"
  end
  return { schema = "seen", name = id, description = json.encode(found) }
end
return { import = take, import_other = take }
]]

likeness.SCRIPT = [[
local vlroute = require("vlroute")
local found = {}
for _, model in ipairs(vlroute.load({}).models) do
  found[model.model.name] = vlroute.json.decode(model.description)
end
print(vlroute.json.encode(found))
]]

-- By unique_id: the fields that are `different`, and those that are `unknown`.
function likeness.of(box)
  box:write({ ["policies/dbt.lua"] = likeness.POLICY, ["likeness.lua"] = likeness.SCRIPT })
  return json.decode(box:ok("run likeness.lua").out)
end

return likeness
