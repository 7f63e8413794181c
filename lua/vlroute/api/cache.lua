-- Keeps a result of the last run under a key that covers all it depends on.
-- It is apart from the state and safe to delete; a damaged or unwritable cache is only a slow one.
local bundle = require("vlroute.native.bundle")
local files = require("vlroute.native.files")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local limits = require("vlroute.base.limits")
local resolver = require("vlroute.native.resolver")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")

local cache = {}

local HASH_DIGITS = 32

---@type table<vlroute.Projects, string>
local known_settings = setmetatable({}, { __mode = "k" })

---@param node vlroute.Node
---@param parts string[]
local function add_settings(node, parts)
  for key, child in node:entries() do
    local is_connection = tostring(key):find("connection$")
    local text = is_connection and secrets.redact(json.encode(child:plain())) or child.text or ""
    tables.extend(parts, { tostring(key), child.file, tostring(child.line), type(child.value), text })
    tables.extend(parts, { child.unset or "", child.secrecy or "" })
    if not is_connection then
      add_settings(child, parts)
    end
    parts[#parts + 1] = "\0"
  end
end

---The program, every composed project's settings and policies, and all the routes.
---@param projects vlroute.Projects
---@return string # a hash
local function settings_of(projects)
  if known_settings[projects] then
    return known_settings[projects]
  end
  local config = projects.config
  local parts = { bundle.digest, config.selected.value }
  for name, gateway in tables.sorted(config.gateways) do
    local decisive = { facts = gateway.facts, catalog = gateway.catalog, route = gateway.route }
    tables.extend(parts, { name, json.encode(decisive), json.encode(gateway.publish or false) })
  end
  for _, project in ipairs(config.projects) do
    tables.extend(parts, { project.path, project.id, project.owner.source, projects.policies[project]:digest() })
    add_settings(project.settings, parts)
  end
  known_settings[projects] = resolver.hash(parts)
  return known_settings[projects]
end

---A hash of those settings and of the models' files.
---@param projects vlroute.Projects
---@param more string[]
---@return string? # nil if this run cannot be cached
local function key_of(projects, more)
  local digests = tables.map(projects.opened, function(source)
    return source.digest
  end)
  if not projects.options.cache or #projects.report.errors > 0 or #digests < #projects.opened then
    return nil
  end
  return resolver.hash(settings_of(projects), digests, more)
end

---A set of projects has one file of each name, so the cache does not grow as they change.
---@param options vlroute.Options
---@param name string
---@return string
local function path_of(options, name)
  return fs.join(options.cache --[[@as string]], name .. "-" .. resolver.hash(options.projects):sub(1, 16))
end

---@param path string
---@param key string
---@return {inputs: vlroute.InputRecord, value: any}?
local function read(path, key)
  local batch <close> = files.read({ path }, limits.data_bytes)
  local text = batch:bytes(1)
  if not text or text:sub(1, HASH_DIGITS) ~= key then
    return nil
  end
  local body = text:sub(2 * HASH_DIGITS + 1)
  return resolver.hash(body) == text:sub(HASH_DIGITS + 1, 2 * HASH_DIGITS) and json.decode(body) or nil
end

---A variable that is read is kept as a hash, and no hash of a secret is to be.
---@param projects vlroute.Projects
---@return boolean
local function has_read_secret(projects)
  for name in pairs(projects.inputs.record.env) do
    local value = projects.config.env[name]
    if value and (secrets.is_secret_name(name) or secrets.within(value)) then
      return true
    end
  end
  return false
end

---@param projects vlroute.Projects
---@param path string
---@param key string
---@param value any
local function write(projects, path, key, value)
  if has_read_secret(projects) then
    return
  end
  local body = json.encode({ inputs = projects.inputs.record, value = value })
  local is_faithful = not body:find("\\ufffd", 1, true) -- bytes that are not UTF-8, as in some file names
  if is_faithful and not secrets.within(body) and fs.make_folder(fs.folder(path)) then
    fs.try_write(fs.join(fs.folder(path), ".gitignore"), "*\n")
    fs.try_write(path, key, resolver.hash(body), body)
  end
end

---Gives what `compute` would. A result that came with a problem is not kept, since the problem must be told again.
---@generic T
---@param projects vlroute.Projects
---@param name string
---@param depends_on string[] # what the result depends on beyond the projects
---@param compute fun(): T, boolean? # gives plain data, and true if that is not to be kept
---@return T
---@return boolean is_lasting # it stands for as long as its key does
function cache.fetch(projects, name, depends_on, compute)
  local report, key = projects.report, key_of(projects, depends_on)
  if not key then
    return (compute()), false
  end
  local path = path_of(projects.options, name)
  local entry = read(path, key)
  if entry and projects.inputs:match(entry.inputs) then
    projects.inputs.record = entry.inputs
    return entry.value, true
  end
  local warnings = #report.warnings
  local value, is_transient = compute()
  local is_lasting = not is_transient and #report.errors == 0 and #report.warnings == warnings
  if is_lasting then
    write(projects, path, key, value)
  end
  return value, is_lasting
end

---Keeps a result that is known without computing it, for a later `fetch`.
---@param projects vlroute.Projects
---@param name string
---@param depends_on string[]
---@param value any
function cache.put(projects, name, depends_on, value)
  local key = key_of(projects, depends_on)
  if key then
    write(projects, path_of(projects.options, name), key, value)
  end
end

---A place for what outlasts an edit, since its key leaves out the models' files.
---@param projects vlroute.Projects
---@param name string
---@return vlroute.Shelf? # nil if this run has no cache
function cache.shelf(projects, name)
  if not projects.options.cache then
    return nil
  end
  local inputs, path = projects.inputs, path_of(projects.options, name)
  return {
    get = function(key)
      local entry = read(path, resolver.hash(settings_of(projects), key))
      if entry and inputs:match(entry.inputs) then
        inputs:take_over(entry.inputs)
        return entry.value
      end
    end,
    put = function(key, value)
      write(projects, path, resolver.hash(settings_of(projects), key), value)
    end,
  }
end

---Gives each project's owner a place for what it would otherwise read again.
---@param projects vlroute.Projects
function cache.lend_shelves(projects)
  for i, source in ipairs(projects.opened) do
    source.shelf = cache.shelf(projects, "files" .. i)
  end
end

return cache
