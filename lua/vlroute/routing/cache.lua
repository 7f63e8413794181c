-- Keeps the routed models of the last run, under a key that covers all they depend on.
-- It is apart from the state and safe to delete; a damaged or unwritable cache is only a slow one.
local bundle = require("vlroute.native.bundle")
local files = require("vlroute.native.files")
local fs = require("vlroute.fs")
local json = require("vlroute.native.json")
local limits = require("vlroute.limits")
local resolver = require("vlroute.native.resolver")
local secrets = require("vlroute.secrets")
local tables = require("vlroute.tables")

local cache = {}

local HASH_DIGITS = 32

---@param node vlroute.Node
---@param parts string[]
local function add_settings(node, parts)
  for key, child in node:entries() do
    if not tostring(key):find("connection$") then -- what routing uses of a connection is added apart
      tables.extend(parts, { tostring(key), child.file, tostring(child.line), type(child.value), child.text or "" })
      add_settings(child, parts)
      parts[#parts + 1] = "\0"
    end
  end
end

---A hash of the program, every composed project's settings and policies, all the routes, and the models' files.
---@param workspace vlroute.Workspace
---@param sources vlroute.Source[]
---@return string? # nil if a source cannot be cached
function cache.key(workspace, sources)
  local config = workspace.config
  local parts = { bundle.digest, config.selected.value }
  for name, gateway in tables.sorted(config.gateways) do
    local route = gateway.route or workspace.kept_routes[name]
    tables.extend(
      parts,
      { name, json.encode({ type = gateway.type, facts = gateway.facts, catalog = gateway.catalog, route = route }) }
    )
  end
  for i, project in ipairs(config.projects) do
    if not sources[i].digest then
      return nil
    end
    tables.extend(parts, { project.path, project.id, project.owner, sources[i].digest })
    parts[#parts + 1] = workspace:policies(project):digest()
    add_settings(project.settings, parts)
  end
  return resolver.hash(parts)
end

---There is one file for each set of projects, so the cache does not grow with their changes.
---@param workspace vlroute.Workspace
---@return string
local function path_of(workspace)
  return fs.join(workspace.options.cache --[[@as string]], resolver.hash(workspace.options.projects))
end

---@param workspace vlroute.Workspace
---@param key string
---@return vlroute.Model[]?
function cache.read(workspace, key)
  local batch <close> = files.read({ path_of(workspace) }, limits.data_bytes)
  local text = batch:bytes(1)
  local body = text and text:sub(1, HASH_DIGITS) == key and text:sub(2 * HASH_DIGITS + 1)
  local entry = body
    and text
    and resolver.hash(body) == text:sub(HASH_DIGITS + 1, 2 * HASH_DIGITS)
    and json.decode(body)
  if entry and workspace.inputs:match(entry.inputs) then
    workspace.inputs.record = entry.inputs
    return entry.models
  end
end

---@param workspace vlroute.Workspace
---@param key string
---@param models vlroute.Model[]
function cache.write(workspace, key, models)
  local folder = workspace.options.cache --[[@as string]]
  local body = json.encode({ inputs = workspace.inputs.record, models = tables.list(models) })
  -- Bytes that are not UTF-8, as in some file names, would not come back the same.
  if not secrets.within(body) and not body:find("\\ufffd", 1, true) and fs.make_folder(folder) then
    fs.try_write(fs.join(folder, ".gitignore"), "*\n")
    fs.try_write(path_of(workspace), key .. resolver.hash(body) .. body)
  end
end

return cache
