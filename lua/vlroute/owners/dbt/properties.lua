-- Reads what dbt's property files say of models, seeds and snapshots: their config, versions and groups.
local Config = require("vlroute.owners.dbt.config")
local facts = require("vlroute.owners.dbt.facts")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")

local properties = {}

local NONE = models.NONE
local ALSO_OUTSIDE = { "meta", "access", "group", "docs", "contract" } -- of config

---A node whose config is not yet put together.
---@class vlroute.DbtDraft
---@field type "model"|"seed"|"snapshot"
---@field name string
---@field file vlroute.DbtFile
---@field path string
---@field text string? # of its file, if a hook may read it
---@field fqn string[]
---@field language string?
---@field checksum string? # a hash of what defines it
---@field calls vlroute.DbtCalls?
---@field patch vlroute.DbtSetting[]? # of its property file
---@field description string? # as far as it can be rendered without doc()
---@field described_by vlroute.Node? # its description, if that needs more
---@field entry vlroute.Node? # its own in a property file
---@field version_entry vlroute.Node?
---@field version (string|number)?
---@field latest_version (string|number)?

---@param node vlroute.Node
---@param key string
---@return vlroute.Node[]
function properties.list(node, key)
  local list = node:get(key)
  if list and list.type ~= "list" then
    problems.raise({ origin = list:origin(), message = key .. " should be a list", help = "start each entry with `- `" })
  end
  return list and list.children or NONE
end

---A value that decides which node an entry is, so it cannot be left in doubt.
---@param entry vlroute.Node
---@param key string
---@param scope vlroute.Scope
---@return (string|number)?
local function identifying(entry, key, scope)
  local value, fault = scopes.value(entry:get(key), scope)
  if fault or (value ~= nil and type(value) ~= "string" and type(value) ~= "number") then
    problems.raise({
      origin = assert(entry:get(key)):origin(),
      message = ("cannot evaluate %s: %s"):format(key, fault and fault.template_fault or "it should be a name"),
      help = "write it out, or run `dbt parse` and give vlroute the manifest",
    })
  end
  return value
end

---@param entry vlroute.Node
---@param scope vlroute.Scope
---@return string
function properties.name(entry, scope)
  return tostring(identifying(entry, "name", scope))
end

---@param entry vlroute.Node
---@param key string
---@param scope vlroute.Scope
---@return string? # nil if it is missing or empty
function properties.text(entry, key, scope)
  local value = identifying(entry, key, scope)
  return value and value ~= "" and tostring(value) or nil
end

---@param entry vlroute.Node
---@param scope vlroute.Scope
---@return vlroute.DbtSetting[]
function properties.settings(entry, scope)
  local config, settings = entry:get("config"), {}
  if config and config.type ~= "map" then
    return { { key = "*", origin = config:origin(), doubt = "config should be a map" } }
  end
  for _, key in ipairs(ALSO_OUTSIDE) do
    local node = entry:get(key)
    if node and not (key == "access" and entry:get("v")) then -- dbt puts the config's default over a version's own
      settings[#settings + 1] = Config.setting(key, node, scope)
    end
  end
  if config then
    for key, node in config:entries() do
      settings[#settings + 1] = Config.setting(key, node, scope)
    end
  end
  return settings
end

---As dbt lays a version's value over its model's: maps are merged at every depth, and lists are joined.
---@param model any
---@param version any
---@return any
local function laid_over(model, version)
  if type(version) ~= "table" then
    return version
  elseif tables.is_list(version) and type(model) == "string" then -- dbt takes the text for a list of its letters
    return tables.join(version, require("vlroute.formats.jinja.values").items(model))
  elseif type(model) ~= "table" then
    return version
  elseif tables.is_list(version) then
    return tables.join(version, model)
  end
  local merged = tables.merge(model)
  for key, value in pairs(version) do
    merged[key] = laid_over(model[key], value)
  end
  return merged
end

---dbt makes one layer of a version's config and its model's, by other rules than those between layers.
---@param model vlroute.DbtSetting[]
---@param version vlroute.DbtSetting[] # changed in place
---@return vlroute.DbtSetting[]
local function one_layer(model, version)
  local by_key = {}
  for _, setting in ipairs(version) do
    by_key[setting.key] = setting
  end
  local kept = tables.filter(model, function(setting)
    local over = by_key[setting.key]
    if not over or over.doubt or setting.doubt and type(over.value) == "table" then
      return true
    end
    local own = over.value
    over.value = laid_over(setting.value, own)
    if setting.key == "meta" and type(own) == "table" then -- so that each of its keys keeps its origin
      for key in pairs(over.value) do
        over.value[key] = own[key] ~= nil and over.value[key] or own[key]
      end
      return true
    end
    return false
  end)
  return tables.join(kept, version)
end

---@param draft vlroute.DbtDraft
---@param entry vlroute.Node
---@param scope vlroute.Scope
local function patch(draft, entry, scope)
  local settings = properties.settings(entry, scope)
  draft.patch = draft.patch and one_layer(draft.patch, settings) or settings
  local written = entry:get("description")
  local description, fault = scopes.value(written, scope)
  draft.description = type(description) == "string" and description or draft.description
  if written then
    draft.described_by = fault and written
  end
end

---@param a string|number
---@param b string|number
---@return boolean
local function is_earlier(a, b)
  if tonumber(a) and tonumber(b) then
    return tonumber(a) < tonumber(b)
  end
  return tostring(a) < tostring(b)
end

---Turns the files of a model's versions into its versions.
---@param entry vlroute.Node
---@param by_name table<string, vlroute.DbtDraft[]>
---@param scope vlroute.Scope
local function patch_versions(entry, by_name, scope)
  local name, versions = properties.name(entry, scope), properties.list(entry, "versions")
  local numbers, highest = {}, nil
  for i, version in ipairs(versions) do
    numbers[i] = identifying(version, "v", scope)
      or problems.raise({ origin = version:origin(), message = "this version has no `v`", help = "give it one" })
    if not highest or is_earlier(highest, numbers[i]) then
      highest = numbers[i]
    end
  end
  local latest = identifying(entry, "latest_version", scope) or highest
  for i, version in ipairs(versions) do
    local label = "v" .. tostring(numbers[i])
    local drafts = by_name[tostring(identifying(version, "defined_in", scope) or name .. "_" .. label)]
    if not drafts and tostring(numbers[i]) == tostring(latest) then
      drafts = by_name[name]
    end
    for _, draft in ipairs(drafts or {}) do
      draft.name, draft.version, draft.latest_version = name, numbers[i], latest
      draft.fqn[#draft.fqn] = name
      table.insert(draft.fqn, label)
      patch(draft, entry, scope)
      patch(draft, version, scope)
      draft.entry, draft.version_entry = entry, version
    end
  end
end

---Gives the drafts what one property file says of them.
---@param root vlroute.Node
---@param drafts table<string, table<string, vlroute.DbtDraft[]>> # by type, then the name of their file or block
---@param scope vlroute.Scope
function properties.apply(root, drafts, scope)
  for type, by_name in tables.sorted(drafts) do
    for _, entry in ipairs(properties.list(root, type .. "s")) do
      if type == "model" and properties.list(entry, "versions")[1] then
        patch_versions(entry, by_name, scope)
      else
        for _, draft in ipairs(by_name[properties.name(entry, scope)] or NONE) do
          patch(draft, entry, scope)
          draft.entry = entry
        end
      end
    end
  end
end

---The names of the files and blocks that a property file may describe, if there are such.
---@param root vlroute.Node
---@param type "model"|"seed"|"snapshot"
---@param scope vlroute.Scope
---@return string[]
function properties.subjects(root, type, scope)
  local names = {}
  local function note(_, name)
    names[#names + 1] = name
  end
  properties.apply(root, { [type] = setmetatable({}, { __index = note }) }, scope)
  return names
end

---Adds the groups of one property file. One that cannot be evaluated only leaves its owner unknown.
---@param root vlroute.Node
---@param groups table<string, vlroute.DbtGroup>
---@param scope vlroute.Scope
function properties.add_groups(root, groups, scope)
  for _, entry in ipairs(problems.try(properties.list, root, "groups") or {}) do
    local owner, fault = scopes.value(entry:get("owner"), scope)
    groups[problems.try(properties.name, entry, scope) or ""] =
      { owner = facts.owner(owner), doubt = fault and facts.doubt(entry:origin(), fault.template_fault) }
  end
end

---@param draft vlroute.DbtDraft
---@return vlroute.Node[] # what the foreign keys of a model and of its columns refer to
function properties.foreign_keys(draft)
  local found = {}
  for _, entry in ipairs({ draft.entry, draft.version_entry }) do
    for _, holder in ipairs(tables.join({ entry }, problems.try(properties.list, entry, "columns") or {})) do
      for _, constraint in ipairs(problems.try(properties.list, holder, "constraints") or {}) do
        found[#found + 1] = constraint:plain("type") == "foreign_key" and constraint:get("to") or nil
      end
    end
  end
  return found
end

return properties
