-- Gives a model the columns, access, grants, contract and the like of its dbt node, but for those that a hook has set.
local json = require("vlroute.native.json")
local models = require("vlroute.model.models")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")
local values = require("vlroute.formats.jinja.values")

local facts = {}

---@alias vlroute.DbtGroup {owner: table<string, any>?, doubt: vlroute.Problem?}

local NONE = models.NONE
local COLUMN = tables.words("description tags meta")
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
  for key, value in pairs(type(given) == "table" and given or { given }) do
    tags = tags == NONE and {} or tags
    tags[type(key) == "string" and key or tostring(value)] = value and true or nil
  end
  return tags
end

---@param written table # as in a manifest, or as a model has it
---@return vlroute.DocumentedColumn?
local function read_column(written)
  local description, config = rawget(written, "description"), rawget(written, "config") or NONE
  local meta, more = rawget(written, "meta") or NONE, type(config) == "table" and (config.meta or NONE)
  if type(meta) ~= "table" or type(more) ~= "table" then
    return nil
  end
  local tags, more_tags = rawget(written, "tags") or NONE, config.tags or NONE
  local has_no_tags = type(tags) == "table" and type(more_tags) == "table" and not (next(tags) or next(more_tags))
  local column = {
    description = type(description) == "string" and description ~= "" and description or nil,
    tags = has_no_tags and NONE or with_tags(with_tags(NONE, tags), more_tags),
    meta = (next(meta) or next(more)) and secrets.without(tables.merge(meta, more)) or NONE,
  }
  if type(written.unknown) == "table" then
    for field, reason in pairs(written.unknown) do
      if COLUMN[field] then
        unknown.mark(column, field, reason)
      end
    end
  end
  return column
end

---Each gives a field's value, or else nothing and what it should be.
---@type table<string, fun(given: any, groups: table<string, table>): any, string?>
local READERS = {}

function READERS.columns(given)
  local columns = {}
  for name, written in pairs(type(given) == "table" and given or { false }) do
    local column = type(name) == "string" and type(written) == "table" and read_column(written)
    if not column then
      return nil, "tables by name"
    end
    columns[name] = column
  end
  return next(columns) and columns or NONE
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

function READERS.contract(given)
  return values.is_true(type(given) ~= "table" and given or type(given) == "table" and rawget(given, "enforced"))
end

function READERS.deprecation_date(given)
  return tostring(given):match("^%d%d%d%d%-%d%d%-%d%d"), "a date such as 2027-03-01"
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
local IN_BOTH = tables.words("access group")
local IN_CONFIG = tables.words("grants secure contract")

---@param owner any # as a manifest or a property file has it
---@return table<string, any>?
function facts.owner(owner)
  return is_map(owner) and secrets.without(owner) or nil
end

---Most nodes leave all of it at the default.
---@param record table # a node, its config, or a hook's answer
---@return any
local function has_any(record)
  if record.unknown then
    return true
  end
  local columns, grants, access, contract = record.columns, record.grants, record.access, record.contract
  return record.group ~= nil
    or record.secure ~= nil
    or record.deprecation_date
    or contract and (type(contract) ~= "table" or contract.enforced)
    or access and access ~= "protected"
    or columns and (type(columns) ~= "table" or next(columns))
    or grants and (type(grants) ~= "table" or next(grants))
end

---@param model vlroute.DeclaredModel # a draft; it is filled in and guarded
---@param node vlroute.DbtNode
---@param given vlroute.DbtModel
---@param groups table<string, vlroute.DbtGroup> # by name
---@return string? # if the hook has set a field to something unusable: what it should be
function facts.add(model, node, given, groups)
  model.columns, model.access, model.grants = NONE, "protected", NONE
  local config = is_map(node.config) and node.config or NONE
  if not (has_any(node) or has_any(config) or has_any(given) or node.description_doubt or model.unknown) then
    return
  end
  for _, field in ipairs(FIELDS) do
    local holder, written = IN_CONFIG[field] and config or node, given[field]
    local reason = written == nil and is_map(holder.unknown) and holder.unknown[field]
    if written == nil and not reason and (field ~= "access" or node.resource_type == "model") then
      written = holder[field] or IN_BOTH[field] and config[field] or nil
    end
    if written ~= nil then
      local value, expected = READERS[field](written, groups)
      if value == nil and given[field] ~= nil then
        return ("a model whose %s is %s"):format(field, expected)
      end
      model[field] = value or nil
      if value == nil then
        unknown.mark(model, field, facts.doubt(nil, "it should be " .. expected))
      end
    elseif reason then
      unknown.mark(model, field, reason)
    end
  end
  local reason = node.description_doubt
  if reason and (model.description or "") == rawget(node, "description") then
    unknown.mark(model, "description", reason, model.description)
  end
  unknown.guard(model)
end

return facts
