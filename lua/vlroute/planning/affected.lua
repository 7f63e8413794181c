-- Finds the known readers of the views that a plan moves, removes or narrows, and objects where it would break them.
local KnownReaders = require("vlroute.model.known_readers")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")
local wording = require("vlroute.base.wording")

local affected = {}

affected.UNKEPT = {
  message = "these names were to be kept for readers, and cannot be:",
  help = "if that is meant, apply with --allow-removals",
}

---@class vlroute.Affected: vlroute.Audience
---@field relation vlroute.Relation # the view
---@field change "moved"|"removed"|"narrowed" # a narrowed view loses columns
---@field to vlroute.Relation? # where it has moved
---@field keep_until integer? # if its name goes on serving

---@param plan vlroute.Plan
---@return vlroute.FormerView[] # the names that it takes from their models, and the kept ones that it ends
local function names_at_stake(plan)
  local at_stake = tables.filter(tables.values(plan.former), function(view)
    local earlier = plan.stored.former[view.id]
    return not earlier or earlier.keep_until and not view.keep_until or view.last and not earlier.last
  end)
  local staying = {} -- a name may pass to its owner's own view, or to another connection's
  for _, snapshot in ipairs(at_stake[1] and plan.order or {}) do
    for _, view in ipairs(snapshot.views) do
      staying[relations.key(view)] = true
    end
  end
  return tables.filter(at_stake, function(view)
    return not staying[relations.key(view)]
  end)
end

---In prod, a model that is renamed or removed takes its own name with it.
---@param plan vlroute.Plan
---@param before vlroute.Snapshot?
---@return vlroute.Relation?
local function lost_own_name(plan, before)
  local after = before and plan.snapshots[before.id]
  if before and plan.stored.name == "prod" and (not after or models.is_external(after)) then
    return KnownReaders.own_name(before)
  end
end

---@param plan vlroute.Plan
---@return vlroute.Affected[] # those that have a known reader or an exposure
function affected.find(plan)
  local left = names_at_stake(plan)
  local narrowed = tables.filter(plan.publishes, function(action)
    local view = action.object --[[@as vlroute.View]]
    return action.before and action.before.id == view.id and view_shapes.narrows(action.before.shape, view.shape)
  end)
  local found = tables.list()
  if not left[1] and not narrowed[1] then
    return found
  end
  -- A rollback restores records, and changes no project's queries.
  local known = KnownReaders.new(plan.command == "rollback" and tables.values(plan.stored.snapshots) or plan.order)
  local holders = select(2, snapshots.index(plan.stored.snapshots))
  ---@param change table
  ---@param names vlroute.Relation[] # the view's first
  ---@param served vlroute.Snapshot?
  local function add(change, names, served)
    local audience = known:of(names, served, KnownReaders.uses_views)
    if audience.readers[1] or audience.exposures[1] then
      table.insert(found, tables.merge(change, audience, { relation = relations.of(names[1]) }))
    end
  end
  for _, view in ipairs(left) do
    local snapshot, before = plan.snapshots[view.model], holders[view.id]
    local to = relations.of(snapshot and snapshots.view(snapshot.views, view.key))
    local change = { change = to and "moved" or "removed", to = to, keep_until = view.keep_until }
    add(change, { view, lost_own_name(plan, before) }, to and snapshot or before)
  end
  for _, action in ipairs(narrowed) do
    add({ change = "narrowed" }, { action.object }, action.snapshot)
  end
  table.sort(found, function(a, b)
    return relations.key(a.relation) < relations.key(b.relation)
  end)
  return found
end

---@param reader vlroute.KnownReader
---@param view vlroute.Relation
---@return boolean
local function reads_view(reader, view)
  return tables.equal(reader.reads, view)
end

---@param reader vlroute.KnownReader
---@return string
local function note(reader)
  return ("%s is read by %s"):format(relations.show(reader.reads), reader.title)
end

---@param all vlroute.Affected[]
---@return vlroute.Problem? # if applying the plan takes --keep-old or --allow-removals
function affected.objection(all)
  local notes, count = {}, 0
  for _, one in ipairs(all) do
    if one.readers[1] and one.change ~= "narrowed" and not one.keep_until then
      notes, count = tables.extend(notes, tables.map(one.readers, note)), count + 1
    end
  end
  return notes[1]
    and {
      message = ("this would break the known readers of %s:"):format(wording.count(count, "view")),
      notes = notes,
      help = "give them time with --keep-old 7d, or change and apply them first; to break them, pass --allow-removals",
    }
end

---@param plan vlroute.Plan
---@return vlroute.Problem? # if applying it takes --allow-removals
function affected.unkept(plan)
  local notes = tables.map(plan.unkept, function(unkept)
    return ("%s: %s"):format(relations.show(unkept.view), unkept.reason)
  end)
  return notes[1] and tables.merge(affected.UNKEPT, { notes = notes })
end

---What keeping a name does not do for its readers.
---@param plan vlroute.Plan
---@param all vlroute.Affected[]
---@return vlroute.Problem[]
function affected.caveats(plan, all)
  local by_own_name = {}
  for _, one in ipairs(all) do
    for _, reader in ipairs(one.keep_until and one.readers or {}) do
      by_own_name[#by_own_name + 1] = not reads_view(reader, one.relation) and note(reader) or nil
    end
  end
  local frozen = tables.map(tables.values(plan.former), function(view)
    return view.last and not (plan.stored.former[view.id] or models.NONE).last and relations.show(view) or nil
  end)
  local caveats = {}
  caveats[#caveats + 1] = frozen[1]
    and {
      severity = "warning",
      message = "the models of these kept names are gone, so they serve their last tables, which nothing updates:",
      notes = frozen,
      help = "if a model was renamed, apply with --renamed OLD=NEW; to drop its names now, with --allow-removals",
    }
  caveats[#caveats + 1] = by_own_name[1]
    and {
      severity = "warning",
      message = "only published names are kept, and these models read a model by the own name that it has left:",
      notes = by_own_name,
      help = "change them to read its new name",
    }
  return caveats
end

return affected
