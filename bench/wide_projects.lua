-- Writes projects that have many of one thing. A plan looks for SQLMesh's state on their PostgreSQL, so its host is a
-- socket in the project's own folder, where no server is.
local write = require("projects").write

local wide = {}

local MODELS = 200 -- where it is not they that grow
local GATEWAY = [[
  team_$n:
    connection: {type: postgres, host: '$folder', database: warehouse, user: team_$n, password: password_of_$n}
    virtual_layer_catalog: warehouse
]]
local VIEWS = [[
local publishing = {}

function publishing.views(model)
  local views = {}
  for i = 1, %d do
    views[i] = { key = "region_" .. i, schema = "region_" .. i, where = "region = " .. i }
  end
  return views
end

return publishing
]]

---@param folder string
---@param first integer
---@param last integer
---@param more string? # settings of the last gateway
local function write_config(folder, first, last, more)
  local lines =
    { ("project: p%d\ngateway_managed_virtual_layer: true\nmodel_defaults: {dialect: postgres}\n"):format(first) }
  lines[2] = "gateways:\n"
  for n = first, last do
    lines[#lines + 1] = GATEWAY:gsub("%$(%l+)", { n = n, folder = folder })
  end
  write(folder .. "/vlroute.yaml", table.concat(lines) .. (more or ""))
end

---@param folder string
---@param gateway integer
---@param count integer
local function write_models(folder, gateway, count)
  for i = 1, count do
    local text = "MODEL (name team_%d.step_%d, kind FULL, gateway team_%d);\nSELECT %d AS region\n"
    write(("%s/models/team_%d/step_%d.sql"):format(folder, gateway, i), text:format(gateway, i, gateway, i))
  end
end

---Each of these writes one project or more into the folders below `folder`.
---@param folder string
---@param count integer
function wide.gateways(folder, count)
  write_config(folder .. "/p1", 1, count)
  for n = 1, count do
    write_models(folder .. "/p1", n, 2)
  end
end

---@param folder string
---@param count integer
function wide.projects(folder, count)
  for n = 1, count do
    write_config(folder .. "/p" .. n, n, n)
    write_models(folder .. "/p" .. n, n, 10)
  end
end

---@param folder string
---@param count integer # for each model
function wide.views(folder, count)
  write_config(folder .. "/p1", 1, 1)
  write_models(folder .. "/p1", 1, MODELS)
  write(folder .. "/p1/policies/publishing.lua", VIEWS:format(count))
end

---@param folder string
---@param count integer # on each view
function wide.grants(folder, count)
  local roles = {}
  for i = 1, count do
    roles[i] = "role_" .. i
  end
  write_config(folder .. "/p1", 1, 1, ("    publish: {grants: {select: [%s]}}\n"):format(table.concat(roles, ", ")))
  write_models(folder .. "/p1", 1, MODELS)
end

return wide
