-- Views of tables through which a policy can read everything and change nothing.
local readonly = {}

---@type table<table, table> # a view's table
local targets = setmetatable({}, { __mode = "k" })

local View = { __metatable = "read-only" }

---@generic T
---@param value T
---@return T
function readonly.view(value)
  if type(value) ~= "table" or targets[value] then
    return value
  end
  local view = setmetatable({}, View)
  targets[view] = value
  return view
end

---The table behind a view. Anything else is given back.
---@generic T
---@param value T
---@return T
function readonly.target(value)
  return targets[value] or value
end

---Replaces the views within a policy's own result by their tables.
---@generic T
---@param value T
---@param seen table<table, true>?
---@return T
function readonly.unwrap(value, seen)
  if type(value) ~= "table" or targets[value] then
    return readonly.target(value)
  end
  seen = seen or {}
  if not seen[value] then
    seen[value] = true
    for key, inner in next, value do
      rawset(value, key, readonly.unwrap(inner, seen))
    end
  end
  return value
end

function View:__index(key)
  return readonly.view(targets[self][key])
end

function View.__newindex(_, key)
  error(("cannot set %s: a hook's inputs are read-only"):format(tostring(key)), 2)
end

function View:__len()
  return #targets[self]
end

function View.__eq(left, right)
  return rawequal(readonly.target(left), readonly.target(right))
end

return readonly
