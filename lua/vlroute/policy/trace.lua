-- Notes what each layer answers to one hook, for `explain`.
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

---@class vlroute.Trace
---@field private policies vlroute.Policies
---@field private layers {ask: vlroute.Hook, about: table, answer: table?}[] # from the bottom
local Trace = {}
Trace.__index = Trace

---@param policies vlroute.Policies
---@return vlroute.Trace
function Trace.new(policies)
  return setmetatable({ policies = policies, layers = {} }, Trace)
end

---@param hook vlroute.Hook # one layer's own
---@param kind vlroute.LayerKind
---@param where vlroute.Origin
---@return vlroute.Hook
function Trace:watch(hook, kind, where)
  local layer = { about = { layer = kind, hook = where } }
  function layer.ask(subject, ctx)
    local value, reason, origin = hook(subject, ctx)
    layer.answer = { value = value, reason = reason, origin = origin }
    return value, reason, origin
  end
  table.insert(self.layers, layer)
  return layer.ask
end

---Asks the layers that were overruled unheard. Routing never calls them, so their faults are only noted.
---@param subject table
---@param ctx table
function Trace:ask_the_rest(subject, ctx)
  local blame = self.policies.blame
  for _, layer in ipairs(self.layers) do
    if not layer.answer then
      local _, fault = problems.try(layer.ask, subject, ctx)
      layer.answer = fault and { error = fault.message } or layer.answer
    end
    if layer.answer.value ~= nil and type(layer.answer.value) ~= "string" then
      layer.answer = { error = ("it gave a %s, not a name"):format(type(layer.answer.value)) }
    end
  end
  self.policies.blame = blame
end

---@param stacked vlroute.Hook # made of the watched hooks
---@return vlroute.Hook
function Trace:around(stacked)
  return function(subject, ctx)
    for _, layer in ipairs(self.layers) do
      layer.answer = nil
    end
    local value, reason, origin = stacked(subject, ctx)
    self:ask_the_rest(subject, ctx)
    local winner = #self.layers
    while winner > 1 and self.layers[winner].answer.value == nil do
      winner = winner - 1
    end
    for i, layer in ipairs(self.layers) do
      table.insert(self.policies.answers, tables.merge(layer.about, layer.answer, { won = i == winner }))
    end
    return value, reason, origin
  end
end

return Trace
