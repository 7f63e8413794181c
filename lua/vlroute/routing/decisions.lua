-- Asks a hook of precedence.lua, and keeps its reasons when `explain` wants them.
local tables = require("vlroute.base.tables")

---@class vlroute.Decision
---@field value string?
---@field reason string?
---@field origin vlroute.Origin?
---@field answers vlroute.Answer[] # each layer that was asked, from the bottom

---@param policies vlroute.Policies
---@param name string
---@return fun(model: table, ctx: table, notes: table?): string?, string?, vlroute.Origin? # `notes`, else the model, gets `decisions`
return function(policies, name)
  local hook, is_overridden = policies:hook("precedence", name)
  if not is_overridden and not policies.answers then
    return hook
  end
  return function(model, ctx, notes)
    policies.answers = policies.answers and {}
    local value, reason, origin = hook(model, ctx)
    local is_name = type(value) == "string" and not value:find("%c") and (name == "gateway" or value:find("%S"))
    if value ~= nil and not is_name then
      policies:reject(name, model, name == "gateway" and "a gateway's name" or "a catalog's name")
    end
    if policies.answers then
      local decision = { value = value, reason = reason, origin = origin, answers = policies.answers }
      notes = notes or model
      notes.decisions = tables.merge(notes.decisions, { [name] = decision })
    end
    return value, reason, origin
  end
end
