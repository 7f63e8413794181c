---@meta vlroute.native.json
-- JSON that keeps integers and empty arrays, and writes equal values as equal text.

local json = {}

---JSON's null, where nil cannot stand.
---@type any
json.null = nil

---The metatable of decoded arrays. Set it on a list that must be `[]` when it is empty.
---@type table
json.array = {}

---@class vlroute.DecodeOptions
---@field only table? # fields to keep: each is true, or such a table for its value or items; "*" is any other field
---@field nulls boolean? # keep an object's null fields as `json.null`; they are left out by default

---@param text string
---@param options vlroute.DecodeOptions?
---@return any value
---@return string? reason
---@return integer? line
function json.decode(text, options) end

---Keys are sorted. Raises for what JSON cannot hold.
---@param value any
---@param open_depth integer? # tables down to this depth get a line for each item
---@return string
function json.encode(value, open_depth) end

---Compares plain data, at any depth.
---@param a any
---@param b any
---@param ignored table<any, true>? # fields of those two that may differ
---@return boolean
function json.equal(a, b, ignored) end

return json
