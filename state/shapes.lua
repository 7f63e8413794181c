-- Checks a record that comes from outside, as in an import, for the fields that format.lua describes.

---@class vlroute.Shapes
local shapes = {}

local LONGEST_KEY = 511

-- Each field is NAME:TYPE, where the type is Lua's, `integer` or one of the PARTS.
-- After it, * stands for a list or map of those, and ? for a field that may be missing.
local PLACE = "id:string gateway:string connection:string site:string catalog:string? schema:string? "
local SNAPSHOT = "id:string catalog:string? schema:string? name:string kind:string project_id:string gateway:string "
  .. "publisher:string dialect:string built_by:string route:string? data_hash:string digest:string? tags:table "
  .. "references:string*? parents:table? table:object? source:object? view:view? revision:integer? "
  .. "edition:integer? short_name:short? provenance:provenance?"
local RECORDS = {
  meta = "format:integer id:string",
  environment = "name:string revision:integer applied_at:integer expires_at:integer? projects:project* "
    .. "models:integer views:integer homes:string*?",
  snapshot = SNAPSHOT,
  former = PLACE .. "name:string model:string project_id:string holds:string* keep_until:integer? revision:integer?",
  journal = "started_at:integer tables:string* refresh:string* views:pending*",
  rebuild = "started_at:integer models:string* projects:string*",
  history = "number:integer at:integer command:string",
  undo = "at:integer snapshots:snapshot* added:string* projects:project*",
  table = PLACE .. "name:string is_ready:boolean touched_at:integer reads:string*?",
  container = PLACE,
  definition = "query:string",
}
local PARTS = {
  snapshot = SNAPSHOT,
  object = PLACE .. "name:string",
  view = PLACE .. "name:string content:string? statements:string*?",
  project = "name:string folder:string routes:string*",
  provenance = "node:string config:string target:string? profile:string?",
  short = "schema:string stem:string",
  pending = "holds:string* displaces:string?",
}

local fault_in_fields

---@param value any
---@param expected string
---@param name string # the way to it from the record
---@return string? fault
local function fault_in_value(value, expected, name)
  if PARTS[expected] then
    return fault_in_fields(value, PARTS[expected], name .. ".")
  elseif (type(value) == "number" and math.type(value) or type(value)) ~= expected then
    return ("its %s should be of type %s"):format(name, expected)
  end
end

---@param items any
---@param expected string
---@param name string
---@return string? fault
local function fault_in_items(items, expected, name)
  if type(items) ~= "table" then
    return ("its %s should be a list or a map"):format(name)
  end
  for key, item in pairs(items) do
    local fault = fault_in_value(item, expected, name .. "." .. key)
    if fault then
      return fault
    end
  end
end

---@param record any
---@param shape string
---@param prefix string
---@return string? fault
function fault_in_fields(record, shape, prefix)
  local fields = type(record) == "table" and record or {}
  for field, expected, star, question_mark in shape:gmatch("(%S+):(%l+)(%*?)(%??)") do
    if fields[field] ~= nil or question_mark == "" then
      local fault = (star == "" and fault_in_value or fault_in_items)(fields[field], expected, prefix .. field)
      if fault then
        return fault
      end
    end
  end
end

---@param key string
---@param record any
---@return string? fault
function shapes.fault(key, record)
  local kind = key:match("^[^/]*")
  if kind == "claim" then
    return type(record) ~= "string" and "it should be an environment's name" or nil
  elseif not RECORDS[kind] or #key > LONGEST_KEY then
    return "there is no such kind of record"
  end
  return fault_in_fields(record, RECORDS[kind], "")
end

return shapes
