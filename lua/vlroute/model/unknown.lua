-- A field that vlroute cannot know from what it has read is an error to use, so that no policy fails open.
-- A record names such fields in `unknown`. That is plain data, so a copy or a stored record can be guarded again.
-- If the field holds a table all the same, that is known in part: the error is for the keys that it lacks.
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local unknown = {}

---Why each field is unknown: the cause alone, or with its place and remedy.
---@alias vlroute.Unknown table<string, string|vlroute.Problem>

---A model's hashes are made of these, so vlroute's own code gets what could be read of them. See `unknown.for_hook`.
unknown.HASHED = tables.words("description owner tags meta")

local NONE, PARTS = {}, { "group", "config", "depends_on" }

---@param model table # or dbt's node
---@param what string
---@param reason string|vlroute.Problem
local function refuse(model, what, reason)
  local problem = type(reason) == "table" and reason or { message = reason }
  local name = model.unique_id or (model.schema and model.schema .. "." or "") .. tostring(model.name)
  problems.raise({
    origin = problem.origin or model.file and { file = model.file, line = model.line },
    message = ("cannot know %s of %s: %s"):format(what, name, problem.message),
    help = problem.help,
  })
end

---@param record table
---@return table? # the record that it extends
local function earlier_than(record)
  local metatable = getmetatable(record)
  return type(metatable) == "table" and type(metatable.__index) == "table" and metatable.__index or nil
end

---@param record table
---@param model table # that it is, or is a part of
---@param path string # from the model to the record
local function guard(record, model, path)
  local reasons = record.unknown
  if type(reasons) ~= "table" then
    return
  end
  local missing = {}
  for field, reason in pairs(reasons) do
    local known = rawget(record, field)
    if type(known) == "table" then
      local function look_up(_, key)
        return type(key) == "string"
            and key ~= "unknown"
            and refuse(model, ("%s%s.%s"):format(path, field, key), reason)
          or nil
      end
      record[field] = setmetatable(tables.merge(known), { __index = look_up, is_partial = true })
    elseif record ~= model or not unknown.HASHED[field] then
      missing[field] = reason
    end
  end
  local function look_up(_, field)
    return missing[field] and refuse(model, path .. field, missing[field])
  end
  setmetatable(record, { __index = look_up, reasons = reasons })
end

---Notes that a field is unknown. It takes effect with `guard`.
---@param record table
---@param field string
---@param reason string|vlroute.Problem
---@param known any? # what is known of it all the same
function unknown.mark(record, field, reason, known)
  record.unknown = record.unknown or {}
  record.unknown[field], record[field] = reason, known
end

---From now on the record raises for each field that its `unknown` names, and so do its columns and its parts.
---@generic T: table
---@param record T
---@return T
function unknown.guard(record)
  local earlier = earlier_than(record) or rawget(record, "model") -- a route has its model there
  if type(earlier) == "table" then
    unknown.guard(earlier)
    return record
  end
  local columns = rawget(record, "columns")
  guard(record, record, "")
  for name, column in pairs(type(columns) == "table" and columns or NONE) do
    if type(column) == "table" and column.unknown then
      guard(column, record, ("columns.%s."):format(name))
    end
  end
  for _, part in ipairs(PARTS) do
    if type(rawget(record, part)) == "table" then
      guard(record[part], record, part .. ".")
    end
  end
  return record
end

---What is known of a field. Neither this nor a look into its result raises.
---@param record table
---@param field string
---@return any
function unknown.peek(record, field)
  local value = rawget(record, field)
  if value == nil then
    local earlier = earlier_than(record)
    return earlier and unknown.peek(earlier, field)
  end
  return type(value) == "table" and (getmetatable(value) or NONE).is_partial and tables.merge(value) or value
end

---One of the hashed fields, as a user's hook gets it: whole, or not at all. One that is known, but kept out of the
---hashes, is the `value` of its reason.
---@param record table # any that a hook can reach
---@param field string
---@return any
function unknown.for_hook(record, field)
  local first = record
  while earlier_than(first) do
    first = earlier_than(first) --[[@as table]]
  end
  local metatable, value = getmetatable(first), record[field]
  local reason = metatable and metatable.reasons and metatable.reasons[field]
  if not reason then
    return value
  end
  return type(reason) == "table" and reason.value or refuse(record, field, reason)
end

return unknown
