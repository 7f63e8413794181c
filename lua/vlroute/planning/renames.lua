-- Tells which stored models go on under other names. A wrong guess would show one model's rows to the readers of
-- another, so a trace counts only if it leads to exactly one model on each side.
local lookup = require("vlroute.model.lookup")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

---@param snapshot vlroute.Snapshot
---@return string?
local function definition(snapshot)
  return snapshot.digest or snapshot.query_hash or snapshot.fingerprint
end

---What a model has in common with itself under another name, the surest first. Models that keep their names count
---too: two that share a file or a query, as a blueprint's do, are not told apart by it.
---@type (fun(snapshot: vlroute.Snapshot): string?)[]
local TRACES = {
  function(snapshot)
    return snapshot.provenance and snapshot.provenance.node
  end,
  function(snapshot)
    return snapshot.views[1] and snapshot.views[1].id
  end,
  function(snapshot)
    return snapshot.path
  end,
  definition,
  function(snapshot)
    return definition(snapshot)
      and relations.key({ schema = snapshot.schema, name = snapshot.name }) .. definition(snapshot)
  end,
}

---Within one schema, the same query gives the same rows. A dbt model's may depend on the name of its file.
---@param snapshot vlroute.Snapshot
---@return string?
local function same_rows(snapshot)
  local query = snapshot.built_by ~= "dbt" and (snapshot.digest or snapshot.fingerprint)
  return query and relations.key({ catalog = snapshot.catalog, schema = snapshot.schema, name = query }) or nil
end

---@param all table<string, vlroute.Snapshot>
---@param trace_of fun(snapshot: vlroute.Snapshot): string?
---@return table<string, vlroute.Snapshot|false> # by project and trace; false where several have it
local function by_trace(all, trace_of)
  local found = {}
  for _, snapshot in pairs(all) do
    local is_waiting = snapshot.withheld and not snapshot.views[1] -- its views are still with its old record
    local trace = snapshot.table and not is_waiting and trace_of(snapshot)
    if trace then
      local key = snapshot.project_id .. "\0" .. trace
      found[key] = found[key] == nil and snapshot
    end
  end
  return found
end

---@param plan vlroute.Plan
---@return table<string, vlroute.Snapshot> leaving # by id: the stored models that are no more, or are another of dbt's now
---@return table<string, vlroute.Snapshot> coming # likewise: those that have had no view, or were another
local function find_changing(plan)
  local leaving, coming = {}, {}
  for _, id in ipairs(plan.changed) do
    local before, after = plan.stored.snapshots[id], plan.snapshots[id]
    local was, is = before and before.provenance, after and after.provenance
    local is_replaced = was and is and was.node ~= is.node
    leaving[id] = before and before.table and (is_replaced or not after or models.is_external(after)) and before or nil
    coming[id] = after and after.views[1] and (is_replaced or not (before and before.views[1])) and after or nil
  end
  return leaving, coming
end

---@param plan vlroute.Plan
---@param leaving table<string, vlroute.Snapshot>
---@param told string # OLD=NEW
---@param report vlroute.Report
---@return string? old
---@return string? new
local function look_up(plan, leaving, told, report)
  local old_name, new_name = told:match("^(.-)=(.*)$")
  local gone = tables.merge(leaving)
  for _, view in pairs(plan.stored.former) do
    gone[view.model] = gone[view.model] or view.last and tables.merge(view.last, { views = { view } })
  end
  local new = report:attempt(lookup, tables.filter(plan.order, models.is_routed), new_name)
  local old, fault = problems.try(lookup, tables.values(gone), old_name)
  if fault and new then
    report:warn({
      message = ("--renamed %s is passed over: %s is not one stored model that has gone"):format(told, old_name),
      help = "if the rename has been applied, leave the flag out; else take the old name from `vlroute show`",
    })
  end
  return old and new and old.id, new and new.id
end

---@param plan vlroute.Plan # whose `changed` is filled in
---@param told string[] # the renames that the user names, as OLD=NEW
---@param report vlroute.Report
---@return table<string, string> # new ids, by old ones
return function(plan, told, report)
  local renamed, leaving, coming = {}, find_changing(plan)
  ---@param old string?
  ---@param new string?
  local function pair(old, new)
    if old and new then
      renamed[old], leaving[old], coming[new] = old ~= new and new or nil, nil, nil
    end
  end
  ---@param before table<string, vlroute.Snapshot>
  ---@param after table<string, vlroute.Snapshot>
  ---@param trace_of fun(snapshot: vlroute.Snapshot): string?
  local function follow(before, after, trace_of)
    if next(leaving) and next(coming) then
      local news = by_trace(after, trace_of)
      for trace, old in pairs(by_trace(before, trace_of)) do
        if old and news[trace] and leaving[old.id] and coming[news[trace].id] then
          pair(old.id, news[trace].id)
        end
      end
    end
  end
  for _, rename in ipairs(told) do
    pair(look_up(plan, leaving, rename, report))
  end
  for _, trace_of in ipairs(TRACES) do
    follow(plan.stored.snapshots, plan.snapshots, trace_of)
  end
  follow(leaving, coming, same_rows)
  return renamed
end
