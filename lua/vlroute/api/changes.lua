-- A plan as its reviewer thinks of it: a move is one change, and what many views have in common is said once.
local details = require("vlroute.api.details")
local json = require("vlroute.native.json")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local changes = {}

---@class vlroute.DetailedAction: vlroute.ActionResult
---@field details vlroute.Detail[]?
---@field notes vlroute.Note[]? # the details that it shares with many others
---@field widens true? # by one of those or these
---@field alike vlroute.ActionResult[]? # if it stands for all these, of which only the grants change

---@class vlroute.Note: vlroute.Detail
---@field number integer
---@field views integer # how many it holds for

---@alias vlroute.ChangeKind "remove"|"move"|"publish"|"grant"|"build"

---@class vlroute.Change
---@field kind vlroute.ChangeKind
---@field gateway string
---@field model string
---@field name string # of the view, or of the table that is built
---@field from string? # the name that a moved view leaves
---@field successor string? # the name that an earlier apply put in a removed view's place
---@field reason string
---@field details vlroute.Detail[]?
---@field notes vlroute.Note[]?
---@field widens true?
---@field views integer? # if it stands for several, which its details name

---From the one that matters most to readers.
local KINDS = { "remove", "move", "publish", "grant", "build" }
local MOST_REPEATS = 3 -- of one detail, before it becomes a note
local MOST_ALIKE = 10 -- views with the same change of grants, before they share one line

changes.MOVED_GRANTS = "Grants do not follow a view to its new name unless `publish` or a policy asks for them."

---@param action vlroute.ActionResult
---@return vlroute.DetailedAction
local function detailed(action)
  local found = (action.shape or action.grants or action.replaces) and details.of_action(action) or {}
  local widening = tables.filter(found, function(detail)
    return detail.widens
  end)
  return found[1] and tables.merge(action, { details = found, widens = widening[1] and true }) or action --[[@as table]]
end

---@param plan vlroute.PlanResult
---@return vlroute.DetailedAction[] # each with all its details
function changes.in_full(plan)
  return tables.map(plan.actions, detailed)
end

---@param grants vlroute.GrantResult[]
---@param is_on_view boolean
---@return vlroute.GrantResult[]
local function only(grants, is_on_view)
  return tables.filter(grants, function(grant)
    return not grant.on == is_on_view
  end)
end

---@param action vlroute.ActionResult
---@return any # the same for actions that may share a line
local function likeness(action)
  local grants = action.op == "grant" and action.grants
  return grants and json.encode({ action.gateway, action.reason, only(grants.give, true), grants.revoke }) or action
end

---@param alike vlroute.ActionResult[]
---@return vlroute.DetailedAction
local function as_one(alike)
  local first, by_schema = alike[1], {}
  local grants = { give = only(first.grants.give, true), revoke = first.grants.revoke }
  for _, action in ipairs(alike) do
    tables.extend(grants.give, only(action.grants.give, false))
    tables.add_to(
      by_schema,
      relations.show({ catalog = action.relation.catalog, schema = action.relation.schema }),
      action
    )
  end
  local places = tables.map(tables.keys(by_schema), function(schema)
    local own = by_schema[schema]
    return own[2] and ("%d in %s"):format(#own, schema) or relations.show(own[1].relation)
  end)
  local one = tables.merge(first, { alike = alike })
  one.details = details.of_action(tables.merge(first, { grants = grants }))
  table.insert(one.details, details.new("the views are", table.concat(places, ", ")))
  return one
end

---Takes the details that many actions have out of them.
---@param actions vlroute.DetailedAction[]
---@return vlroute.Note[]
local function take_notes(actions)
  local shared, counts, notes = {}, {}, {}
  for _, action in ipairs(actions) do
    for _, detail in ipairs(not action.alike and action.details or {}) do
      local key = json.encode(detail)
      counts[key] = counts[key] or tables.merge(detail, { views = 0 })
      shared[detail], counts[key].views = counts[key], counts[key].views + 1
    end
  end
  for _, action in ipairs(actions) do
    action.details = action.details
      and tables.filter(action.details, function(detail)
        local note = shared[detail]
        if not note or note.views <= MOST_REPEATS then
          return true
        elseif not note.number then
          table.insert(notes, note)
          note.number = #notes
        end
        tables.add_to(action, "notes", note)
      end)
  end
  return notes
end

---@param plan vlroute.PlanResult
---@return vlroute.DetailedAction[] # in the plan's order
---@return vlroute.Note[]
function changes.in_brief(plan)
  local actions, done = {}, {}
  for _, group in ipairs(tables.group(plan.actions, likeness)) do
    for i, action in ipairs(#group > MOST_ALIKE and group or {}) do
      done[action] = i == 1 and as_one(group)
    end
  end
  for _, action in ipairs(plan.actions) do
    actions[#actions + 1] = done[action] or done[action] == nil and detailed(action) or nil
  end
  return actions, take_notes(actions)
end

---@param all (vlroute.DetailedAction|vlroute.Change)[]
---@return string? # a sentence, if any of them may show readers more
function changes.caution(all)
  local count = #tables.filter(all, function(item)
    return item.widens
  end)
  return count > 0 and wording.count(count, "view") .. " may show readers more than before." or nil
end

---@param action vlroute.DetailedAction
---@param kind vlroute.ChangeKind
---@return vlroute.Change
local function change_of(action, kind)
  return {
    kind = kind,
    gateway = action.gateway,
    model = relations.show(action.model),
    name = action.alike and wording.count(#action.alike, "view") or relations.show(action.relation),
    from = action.from and relations.show(action.from),
    successor = action.to and relations.show(action.to),
    reason = action.reason,
    details = action.details,
    notes = action.notes,
    widens = action.widens,
    views = action.alike and #action.alike,
  }
end

---@param actions vlroute.DetailedAction[]
---@return vlroute.Change[] # in the order of their kinds; within a kind, those that may show more come first
function changes.of(actions)
  local widening, others, left = {}, {}, {}
  -- Publishes come before demotions, so a move is known by the time that its old name goes.
  for _, action in ipairs(actions) do
    local kind = action.from and "move" or action.op == "demote" and "remove" or action.op --[[@as vlroute.ChangeKind]]
    if action.from then
      left[relations.key(action.from)] = true
    end
    if kind ~= "remove" or not left[relations.key(action.relation)] then
      tables.add_to(action.widens and widening or others, kind, change_of(action, kind))
    end
  end
  local all = tables.list()
  for _, kind in ipairs(KINDS) do
    tables.extend(tables.extend(all, widening[kind] or {}), others[kind] or {})
  end
  return all
end

return changes
