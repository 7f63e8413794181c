-- Keeps account of a rebuild once its statements have run, so that one which is left half done gets finished.
local models = require("vlroute.model.models")
local rebuilds = require("vlroute.planning.rebuilds")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

---@param run vlroute.Run
---@param changes vlroute.Changes
---@param is_entered boolean # the environment gets its new records; if not, a new table serves nobody yet
---@return table<string, true> # ids of the models whose readers have the rebuilt rows
local function rebuilt(run, changes, is_entered)
  local done = {}
  for _, action in ipairs(run.plan.builds) do
    local id = action.snapshot.id
    local earlier = (run.plan.stored.snapshots[id] or models.NONE).table
    local is_served = is_entered or earlier and earlier.id == action.object.id
    done[id] = action.is_refresh and is_served and (changes[format.TABLES .. action.object.id] or {}).is_ready or nil
  end
  return done
end

---A build that fails leaves the old table as it was, unless the engine replaces it in several steps.
---@param run vlroute.Run # that has failed
---@param changes vlroute.Changes
---@return boolean
local function has_begun_rebuild(run, changes)
  local warehouse, replaced = run.warehouse, {}
  for _, action in ipairs(run.plan.builds) do
    if action.is_refresh and changes[format.TABLES .. action.object.id] then
      return true
    end
    replaced[#replaced + 1] = action.is_refresh and warehouse:find(action.object) and action.object or nil
  end
  warehouse:survey(replaced)
  return #replaced
    > #tables.filter(replaced, function(built)
      return (warehouse:find(built) or models.NONE).mark
    end)
end

---Keeps what is left of a rebuild for the next apply, and says how far one that failed has got.
---@param run vlroute.Run
---@param changes vlroute.Changes
---@param has_failed boolean
return function(run, changes, has_failed)
  local plan, key = run.plan, format.REBUILDS .. run.plan.stored.name
  if has_failed and not system.interrupted() and not has_begun_rebuild(run, changes) then
    changes[key] = plan.stored.rebuild or false
    return
  end
  local done = rebuilt(run, changes, not has_failed)
  local left = rebuilds.without(plan.rebuild, done)
  changes[key] = left
  if has_failed and left then
    local finished = rebuilds.names(tables.keys(done))
    run.report:add({
      message = finished[1] and "the rebuild is half done" or "the rebuild is unfinished, and no view has new rows yet",
      notes = tables.join(
        tables.map(finished, function(name)
          return name .. " was rebuilt, and its readers have the new rows"
        end),
        tables.map(rebuilds.names(left.models), function(name)
          return name .. " is still to be rebuilt"
        end)
      ),
      help = "the next apply finishes it, with or without --rebuild",
    })
  end
end
