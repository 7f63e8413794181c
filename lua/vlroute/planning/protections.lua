-- A view must have the protections of the names that it leaves, and those of the name that it takes.
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

local protections = {}

-- Engines have forms of their own, in which these fields only say which view it was.
local NO_PROTECTIONS = { columns = false, oid = false }

---@param whole any
---@param part any
---@return boolean
local function includes(whole, part)
  if type(whole) ~= "table" or type(part) ~= "table" then
    return whole == part or not part or part == ""
  end
  for key, value in pairs(part) do
    if math.type(key) then -- a list, in any order
      key = tables.filter(tables.keys(whole), function(place)
        return tables.equal(whole[place], value)
      end)[1]
    end
    if not includes(whole[key] or type(value) == "table" and {}, value) then
      return false
    end
  end
  return true
end

---@param view vlroute.Object
---@param seen vlroute.Seen
---@return table? # in its engine's own form; nil if it needs none
---@return string? # why it cannot have them all
function protections.of(view, seen)
  local all, first
  for _, name in ipairs(tables.join({ view }, seen.old_names[view.id])) do
    local listed = seen.listed[name.id] or {}
    local found = listed.protections
    if listed.unkeepable then
      return nil, listed.unkeepable
    elseif found and (not all or first == view and listed.joins_protections) then
      all, first = found, name
    elseif found and not includes(all, tables.merge(found, NO_PROTECTIONS)) then
      if not includes(found, tables.merge(all, NO_PROTECTIONS)) then
        return nil,
          ("it would need the protections of both %s and %s"):format(relations.show(first), relations.show(name))
      end
      all, first = found, name
    end
  end
  return all
end

return protections
