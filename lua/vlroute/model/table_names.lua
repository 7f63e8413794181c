-- Names the tables that vlroute builds: vlroute__SCHEMA.SCHEMA__NAME__VERSION, cut short where an engine needs that.
local resolver = require("vlroute.native.resolver")

local table_names = {}

local VERSION_DIGITS = 12
local VERSION = "__(" .. ("%d"):rep(VERSION_DIGITS) .. ")"
local SCHEMA_HASH_LENGTH = 8

---@class vlroute.ShortName
---@field schema string
---@field stem string # the table's name up to its version

---@param text string
---@param room integer
---@param facts vlroute.EngineFacts
---@return string # as many whole characters as fit
local function cut(text, room, facts)
  local next_start = utf8.offset(text, room + 1) ---@type integer?
  if facts.counts_bytes then
    next_start = #text > room and utf8.offset(text, 0, room + 1) or nil
  end
  return next_start and text:sub(1, next_start - 1) or text
end

---The version is a hash of the model's whole name too, so two names that are cut alike stay apart.
---@param model vlroute.RoutedModel
---@param facts vlroute.EngineFacts?
---@return vlroute.ShortName? # nil if the full names fit
function table_names.shorten(model, facts)
  if not facts or not facts.longest or facts.longest <= VERSION_DIGITS + 2 then
    return nil
  end
  local schema, name = resolver.table_name(model.schema, model.name, "")
  local stem = name:sub(1, -VERSION_DIGITS - 3)
  local short = { schema = schema, stem = cut(stem, facts.longest - VERSION_DIGITS - 2, facts) }
  if cut(schema, facts.longest, facts) ~= schema then
    local hash = resolver.hash(schema):sub(1, SCHEMA_HASH_LENGTH)
    short.schema = cut(schema, facts.longest - SCHEMA_HASH_LENGTH - 1, facts) .. "_" .. hash
  end
  return (short.schema ~= schema or short.stem ~= stem) and short or nil
end

---@param model vlroute.ResolvedModel
---@return vlroute.Relation
function table_names.of(model)
  local schema, name = resolver.table_name(model.schema, model.name, model.data_hash)
  local short = model.short_name
  if short then
    schema, name = short.schema, short.stem .. name:sub(-VERSION_DIGITS - 2)
  end
  return { catalog = model.catalog, schema = schema, name = name }
end

---What tells a table from all others, however an engine spells or quotes its name.
---@param built {name: string}
---@return string
function table_names.version(built)
  return built.name:sub(-VERSION_DIGITS)
end

---@param text string # SQL
---@return fun(): string? # the versions of the tables that it names
function table_names.versions_in(text)
  return text:gmatch(VERSION .. "%f[%D]")
end

return table_names
