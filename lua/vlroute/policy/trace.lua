-- Notes what each layer answers to one hook, for `explain`.
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

---@class vlroute.Trace
---@field private policies vlroute.Policies
---@field private name string # the hook's
---@field private layers {ask: vlroute.Hook, about: table, answer: table?}[] # from the bottom
local Trace = {}
Trace.__index = Trace

---@param policies vlroute.Policies
---@param name string
---@return vlroute.Trace
function Trace.new(policies, name)
  return setmetatable({ policies = policies, name = name, layers = {} }, Trace)
end

---@param answer table
---@return table # whose value is text, as `explain` shows it
function Trace:in_words(answer)
  local value, expected = answer.value, self.name == "views" and "table" or "string"
  if value ~= nil and type(value) ~= expected then
    return {
      error = ("it gave a %s, not %s"):format(type(value), expected == "table" and "a list of views" or "a name"),
    }
  elseif type(value) == "table" then
    answer.value = value[1] and wording.count(#value, "view") or "none"
  end
  return answer
end

---@param hook vlroute.Hook # one layer's own
---@param kind vlroute.LayerKind
---@param where vlroute.Origin
---@return vlroute.Hook
function Trace:watch(hook, kind, where)
  local layer = { about = { layer = kind, hook = where } }
  function layer.ask(subject, ctx)
    local value, reason, origin = hook(subject, ctx)
    layer.answer = self:in_words({ value = value, reason = reason, origin = origin })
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
