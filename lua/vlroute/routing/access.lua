-- Asks the hook `grants` who may use a view, and puts its answer in the words of the engine that publishes it.
local grants = require("vlroute.model.grants")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

local access = {}

---@param value any
---@return boolean
local function is_name(value)
  return type(value) == "string" and value:find("%S") ~= nil and not value:find("%c")
end

---@param answer any
---@return boolean
local function is_sound(answer)
  for privilege, principals in pairs(type(answer) == "table" and answer or { answer }) do
    if not is_name(privilege) or not tables.is_list_of(principals, is_name) then
      return false
    end
  end
  return true
end

---@param route vlroute.Route # of a view that vlroute publishes
---@param group vlroute.ViewGroup
---@return table<string, string[]> # principals by privilege, as the hook gave them
function access.ask(route, group)
  group.grants = group.grants or group.policies:hook("publishing", "grants")
  group.policies.blame = nil
  local answer = group.grants(route, group.publishing)
  if not is_sound(answer) then
    group.policies:reject("grants", route, "lists of principals by privilege, as in { select = { 'analysts' } }")
  end
  return answer
end

---@param route vlroute.Route
---@param group vlroute.ViewGroup
---@param engine vlroute.Engine
---@param report vlroute.Report
---@return vlroute.Grant[]? # nil for none
function access.grants(route, group, engine, report)
  local answer = access.ask(route, group)
  if not next(answer) then
    return nil
  end
  local wanted = {}
  for privilege, principals in tables.sorted(answer) do
    for _, principal in ipairs(principals) do
      local grant, fault = engine:as_grant(privilege, principal)
      if not engine.facts.has_grants then
        report:warn({
          message = ("%s has no grants, so those that are asked for are left out"):format(engine.facts.title),
        })
        return nil
      end
      wanted[#wanted + 1] = grant
        or problems.raise(problems.recurring({
          origin = group.policies.blame or models.origin(route.model),
          message = ("%s cannot be granted as asked: %s"):format(relations.show(assert(route.view)), fault),
          help = "correct it in `publish`, in the model's own grants, or in the hook grants",
        }, assert(fault), relations.show(route.view)))
    end
  end
  return wanted[1] and grants.union(wanted) or nil
end

return access
