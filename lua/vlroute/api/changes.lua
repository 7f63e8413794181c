-- A plan as its reviewer thinks of it: the publish and the demotion of a move are one change.
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

local changes = {}

---@class vlroute.Change
---@field kind "remove"|"move"|"publish"|"build"
---@field gateway string
---@field model string
---@field name string # of the view, or of the table that is built
---@field from string? # the name that a moved view leaves
---@field successor string? # the name that an earlier apply put in a removed view's place
---@field reason string

---From the one that matters most to readers.
local KINDS = { "remove", "move", "publish", "build" }

---@param action vlroute.ActionResult
---@param kind "remove"|"move"|"publish"|"build"
---@return vlroute.Change
local function change_of(action, kind)
  return {
    kind = kind,
    gateway = action.gateway,
    model = relations.show(action.model),
    name = relations.show(action.relation),
    from = action.from and relations.show(action.from),
    successor = action.to and relations.show(action.to),
    reason = action.reason,
  }
end

---@param plan vlroute.PlanResult
---@return vlroute.Change[] # in the order of their kinds
function changes.of(plan)
  local by_kind, left = { remove = {}, move = {}, publish = {}, build = {} }, {}
  -- Publishes come before demotions, so a move is known by the time that its old name goes.
  for _, action in ipairs(plan.actions) do
    if action.from then
      left[relations.key(action.from)] = true
      table.insert(by_kind.move, change_of(action, "move"))
    elseif action.op ~= "demote" then
      table.insert(by_kind[action.op], change_of(action, action.op --[[@as "publish"|"build"]]))
    elseif not left[relations.key(action.relation)] then
      table.insert(by_kind.remove, change_of(action, "remove"))
    end
  end
  local all = tables.list()
  for _, kind in ipairs(KINDS) do
    tables.extend(all, by_kind[kind])
  end
  return all
end

return changes
