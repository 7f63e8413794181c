-- Lists of grants, as sets: sorted, without repeats, and compared by privilege and principal.
local tables = require("vlroute.base.tables")

local grants = {}

---@class vlroute.Grant
---@field privilege string
---@field principal string
---@field is_grantable boolean? # with the grant option; only a listed one can be

---@param list vlroute.Grant[]?
---@return table<string, vlroute.Grant>
local function by_key(list)
  local map = {}
  for _, grant in ipairs(list or {}) do
    map[grant.privilege .. "\0" .. grant.principal] = grant
  end
  return map
end

---@param a vlroute.Grant[]?
---@param b vlroute.Grant[]?
---@return vlroute.Grant[]
function grants.union(a, b)
  return tables.values(tables.merge(by_key(a), by_key(b)))
end

---@param a vlroute.Grant[]?
---@param b vlroute.Grant[]?
---@return vlroute.Grant[] # those of `a` that are not in `b`
function grants.without(a, b)
  local left = by_key(a)
  for key in pairs(by_key(b)) do
    left[key] = nil
  end
  return tables.values(left)
end

---@param a vlroute.Grant[]?
---@param b vlroute.Grant[]?
---@return vlroute.Grant[] # those of `a` that are in `b` too
function grants.common(a, b)
  return grants.without(a, grants.without(a, b))
end

---For people to read. It is not SQL.
---@param grant vlroute.Grant
---@return string
function grants.show(grant)
  return ("%s to %s"):format(grant.privilege, grant.principal)
end

return grants
