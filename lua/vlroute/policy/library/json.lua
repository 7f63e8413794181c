-- JSON for scripts and policies, as vlroute.json.
local expect = require("vlroute.base.expect")
local native = require("vlroute.native.json")
local readonly = require("vlroute.policy.readonly")
local tables = require("vlroute.base.tables")

---@class vlroute.Json
local json = {}

---JSON's null, where nil cannot stand.
---@type any
json.null = native.null

---Reads JSON. Integers stay integers, and an object's null fields are left out. Raises for text that is not JSON.
---@param text string
---@return any
function json.decode(text)
  expect("text", text, "string")
  local value, reason, line = native.decode(text)
  if reason then
    error(("not valid JSON, at its line %d: %s"):format(line or 1, reason), 2)
  end
  return value
end

---Writes JSON, with its keys sorted.
---@param value any
---@param depth integer? # tables down to this depth get a line for each item
---@return string
function json.encode(value, depth)
  expect("depth", depth, "number", true)
  return native.encode(readonly.copy(value), depth)
end

---Marks a list, so that it is `[]` even when it is empty.
---@generic T: table
---@param list T?
---@return T
function json.list(list)
  expect("list", list, "table", true)
  return tables.list(list)
end

return json
