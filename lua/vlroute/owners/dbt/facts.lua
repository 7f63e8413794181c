-- Gives a model the columns, access, grants, group and `secure` of its dbt node, but for those that a hook has set.
local json = require("vlroute.native.json")
local models = require("vlroute.model.models")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")
local values = require("vlroute.formats.jinja.values")

local facts = {}

---@alias vlroute.DbtGroup {owner: table<string, any>?, doubt: vlroute.Problem?}

local NONE = models.NONE
local ACCESS = tables.words("private protected public")

---@param origin vlroute.Origin?
---@param cause string
---@return vlroute.Problem # why the project's files do not tell something
function facts.doubt(origin, cause)
  local help = "run `dbt parse`, and name its manifest.json with --dbt-manifest or in tables.environments"
  return { origin = origin, message = cause, help = help }
end

---@param value any
---@return boolean
local function is_map(value)
  return type(value) == "table" and value[1] == nil
end

---@param tags table<string, true>
---@param given any # a list, a set or one tag
---@return table<string, true>
local function with_tags(tags, given)
  for key, value in pairs(type(given) == "table" and given or given and { given } or NONE) do
    tags = tags == NONE and {} or tags
    tags[type(key) == "string" and key or tostring(value)] = value and true or nil
  end
  return tags
end

---Each gives a field's value, or else nothing and what it should be.
---@type table<string, fun(given: any, groups: table<string, table>): any, string?>
local READERS = {}

function READERS.columns(given)
  local columns = NONE
  for name, column in pairs(type(given) == "table" and given or { false }) do
    local config = type(column) == "table" and column.config or NONE
    local meta = type(name) == "string" and type(column) == "table" and (rawget(column, "meta") or NONE)
    if not (is_map(meta) and is_map(config) and is_map(config.meta or NONE)) then
      return nil, "tables by name"
    end
    local description = rawget(column, "description")
    columns = columns == NONE and {} or columns
    columns[name] = {
      description = type(description) == "string" and description ~= "" and description or nil,
      tags = with_tags(with_tags(NONE, rawget(column, "tags")), config.tags),
      meta = (next(meta) or next(config.meta or NONE)) and secrets.without(tables.merge(meta, config.meta)) or NONE,
    }
    for field, reason in pairs(is_map(column.unknown) and column.unknown or NONE) do
      unknown.mark(columns[name], field, reason)
    end
  end
  return columns
end

function READERS.access(given)
  return ACCESS[given] and given or nil, "private, protected or public"
end

function READERS.grants(given)
  local grants, expected = {}, "lists of names by privilege, none of them a secret"
  if not is_map(given) then
    return nil, expected
  end
  for written, principals in tables.sorted(given) do
    local privilege = tostring(written):lower():gsub("^%+", "")
    local list = grants[privilege] or tables.list()
    local seen = tables.set(list)
    if is_map(principals) and next(principals) then
      return nil, expected
    end
    for _, principal in ipairs(tables.one_or_many(principals)) do
      if type(principal) == "table" or tostring(principal):find(secrets.MASK, 1, true) then
        return nil, expected
      elseif principal ~= json.null and not seen[principal] then
        list[#list + 1], seen[principal] = tostring(principal), true
      end
    end
    grants[privilege] = list
  end
  return next(grants) and grants or NONE
end

function READERS.secure(given)
  return values.is_true(given)
end

function READERS.group(given, groups)
  if is_map(given) and type(given.name) == "string" then
    return given
  elseif given == false or given == "" then
    return false
  elseif type(given) ~= "string" then
    return nil, "a group's name"
  end
  local group = { name = given, owner = (groups[given] or NONE).owner }
  if not group.owner then
    unknown.mark(group, "owner", (groups[given] or NONE).doubt or facts.doubt(nil, "the project has no such group"))
  end
  return group
end

local FIELDS = tables.keys(READERS)
local IN_CONFIG = tables.words("grants secure")

---@param owner any # as a manifest or a property file has it
---@return table<string, any>?
function facts.owner(owner)
  return is_map(owner) and secrets.without(owner) or nil
end

---@param model vlroute.DeclaredModel # a draft; it is filled in and guarded
---@param node vlroute.DbtNode
---@param given vlroute.DbtModel
---@param groups table<string, vlroute.DbtGroup> # by name
---@return string? # if the hook has set a field to something unusable: what it should be
function facts.add(model, node, given, groups)
  model.columns, model.access, model.grants = NONE, "protected", NONE
  local config = is_map(node.config) and node.config or NONE
  for _, field in ipairs(FIELDS) do
    local holder, written = IN_CONFIG[field] and config or node, given[field]
    local reason = written == nil and is_map(holder.unknown) and holder.unknown[field]
    if written == nil and not reason and (field ~= "access" or node.resource_type == "model") then
      written = holder[field] or field ~= "columns" and config[field] or nil
    end
    if written ~= nil then
      local value, expected = READERS[field](written, groups)
      if value == nil and given[field] ~= nil then
        return ("a model whose %s is %s"):format(field, expected)
      end
      model[field], reason = value or nil, value == nil and facts.doubt(nil, "it should be " .. expected)
    end
    if reason then
      unknown.mark(model, field, reason)
    end
  end
  local reason = node.description_doubt
  if reason and (model.description or "") == node.description then
    unknown.mark(model, "description", reason, model.description)
    model.comment = node.comment
  end
  unknown.guard(model)
end

return facts
