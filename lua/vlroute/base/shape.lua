-- Checks a value that comes from outside against a shape, which is declared as data:
--
--   "string number"               a value of one of these types: Lua's, or `integer`
--   { name = A, ["note?"] = B }   a record, whose note may be missing; it may have other fields too
--   { A }                         a JSON array of As
--   { A, B }                      a list that starts with an A and a B
--   { ["*"] = A }                 any list or map of As
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local shape = {}

---@alias vlroute.Shape string|table
---@alias vlroute.ShapeCheck fun(value: any): string?, string?

---@param key string|integer
---@return string|integer name
local function name_of(key)
  return type(key) == "string" and key:match("(.*)%?$") or key
end

---@param check vlroute.ShapeCheck # of each item
---@param is_array boolean
---@return vlroute.ShapeCheck
local function check_items(check, is_array)
  return function(value)
    if type(value) ~= "table" or (is_array and getmetatable(value) ~= json.array) then
      return "", "table"
    end
    for key, item in next, value do
      local path, expected = check(item)
      if path then
        return (is_array and ("[%d]"):format(key - 1) or "." .. tostring(key)) .. path, expected
      end
    end
  end
end

---@param declared vlroute.Shape
---@return vlroute.ShapeCheck
local function compile(declared)
  if type(declared) == "string" then
    local types = tables.words(declared)
    return function(value)
      if not types[type(value)] and not (types.integer and math.type(value) == "integer") then
        return "", declared
      end
    end
  elseif declared["*"] or #declared == 1 then
    return check_items(compile(declared["*"] or declared[1]), #declared == 1)
  end
  local fields = tables.map(tables.keys(declared), function(key)
    return { name = name_of(key), is_needed = name_of(key) == key, check = compile(declared[key]) }
  end)
  return function(value)
    if type(value) ~= "table" or (getmetatable(value) == json.array and not declared[1]) then
      return declared.id and ".id" or "", declared.id or "table" -- what is no record lacks, first of all, its id
    end
    for i = 1, #fields do
      local field = fields[i]
      local inner = value[field.name]
      if inner ~= nil or field.is_needed then
        local path, expected = field.check(inner)
        if path then
          return "." .. field.name .. path, expected
        end
      end
    end
  end
end

---@type table<vlroute.Shape, vlroute.ShapeCheck>
local checks = {}

---Finds a part of a value that does not fit.
---@param declared vlroute.Shape
---@param value any
---@return string? path # such as ".parents[0].name", or "" for the value itself; nil if all fits
---@return string? expected # the types that it may have
function shape.misfit(declared, value)
  checks[declared] = checks[declared] or compile(declared)
  return checks[declared](value)
end

---The fields of a shape, for json.decode to keep.
---@param declared vlroute.Shape
---@return any
function shape.only(declared)
  if type(declared) == "string" or declared[1] then
    return type(declared) == "string" or shape.only(declared[1])
  end
  local only = {}
  for key, inner in pairs(declared) do
    only[name_of(key)] = shape.only(inner)
  end
  return only
end

return shape
