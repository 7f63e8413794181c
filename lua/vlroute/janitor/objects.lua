-- The janitor's work on what vlroute made to hold its views up: tables, schemas and catalogs.
local demotion = require("vlroute.applying.demotion")
local engines = require("vlroute.engines")
local relations = require("vlroute.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.tables")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local objects = {}

---Drops objects, and then their records.
---@param sweep vlroute.Sweep
---@param op string
---@param prefix string # of their records' keys
---@param doomed vlroute.Object[]
---@param statements_for fun(object: any): string[]? # nil if only its record is left
---@return vlroute.Changes # has the key of each that went
local function drop(sweep, op, prefix, doomed, statements_for)
  local warehouse, changes, steps = sweep.warehouse, {}, {}
  local reachable, forgotten = sweep:triage(doomed)
  for _, object in ipairs(forgotten) do
    changes[prefix .. object.id] = false
    sweep:note("forget", object)
  end
  warehouse:survey(reachable)
  for _, object in ipairs(reachable) do
    local unknown = demotion.blindness(warehouse, object)
    local statements = not unknown and statements_for(object)
    if unknown then
      sweep.workspace.report:add(unknown)
    elseif statements then
      table.insert(steps, { object = object, statements = statements, done = sweep.is_dry or nil })
    else
      changes[prefix .. object.id] = false
    end
  end
  warehouse:run(sweep.is_dry and {} or steps, warehouse:phase("dropping", #steps))
  warehouse:report_failures(steps, function(step)
    return { message = ("%s could not be dropped"):format(relations.show(step.object)), help = "its record stays" }
  end)
  for _, step in ipairs(steps) do
    if step.done then
      changes[prefix .. step.object.id] = false
      sweep:note(op, step.object)
    end
  end
  sweep:commit(changes)
  return changes
end

---@param sweep vlroute.Sweep
---@param records vlroute.TableRecord[]
---@return vlroute.Changes # has the key of each that went
local function drop_tables(sweep, records)
  local warehouse, unready = sweep.warehouse, {}
  for _, record in ipairs(records) do -- from here on no plan may count on them
    if record.is_ready and engines.reach(sweep.workspace.config, record) then
      unready[format.TABLES .. record.id] = tables.merge(record, { is_ready = false })
    end
  end
  sweep:commit(unready)
  return drop(sweep, "drop_table", format.TABLES, records, function(record)
    local listed = warehouse:find(record)
    if listed and (not listed.mark or listed.mark.store == sweep.store.id) then
      return warehouse:engine(record):drop(record, listed.type)
    end
  end)
end

---@param sweep vlroute.Sweep
function objects.sweep_tables(sweep)
  local records, spared = sweep.store:scan(format.TABLES), {}
  for _, record in ipairs(records) do
    record.touched_at = math.max(record.touched_at, sweep.touched[record.id] or 0)
  end
  for _, wave in ipairs(sweep.needs:unneeded(records, sweep.cutoff)) do
    local doomed = tables.filter(wave, function(record)
      return not spared[record.id]
    end)
    local gone = drop_tables(sweep, doomed)
    for _, record in ipairs(wave) do
      if gone[format.TABLES .. record.id] == nil then -- a view that stays keeps the tables under it
        for _, id in ipairs(record.reads or {}) do
          spared[id] = true
        end
      end
    end
  end
end

---The schemas of a surveyed catalog that still hold something, as its engine compares names.
---@param sweep vlroute.Sweep
---@param catalog vlroute.Object # any object in it
---@return table<string, true>
local function occupied_schemas(sweep, catalog)
  local survey, occupied = sweep.warehouse:catalog(catalog), {}
  for _, listed in pairs(survey.objects) do
    if not sweep:has_removed(catalog, listed.schema, listed.name) then
      occupied[resolver.fold(listed.schema, survey.compare)] = true
    end
  end
  return occupied
end

---@param sweep vlroute.Sweep
---@param schemas vlroute.Container[]
local function sweep_schemas(sweep, schemas)
  local warehouse, occupied = sweep.warehouse, {}
  warehouse:survey(schemas)
  local idle = tables.filter(schemas, function(schema)
    local survey = warehouse:catalog(schema)
    occupied[survey] = occupied[survey] or occupied_schemas(sweep, schema)
    return not demotion.blindness(warehouse, schema)
      and not occupied[survey][resolver.fold(schema.schema, survey.compare)]
  end)
  drop(sweep, "drop_schema", format.CONTAINERS, idle, function(schema)
    return warehouse:has_schema(schema) and warehouse:engine(schema):drop_schema(schema) or nil
  end)
end

---@param sweep vlroute.Sweep
---@param catalog vlroute.Container # surveyed whole
---@return boolean
local function is_bare(sweep, catalog)
  local built_in = sweep.warehouse:engine(catalog).built_in_schemas
  for schema in pairs(sweep.warehouse:catalog(catalog).schemas) do
    if not built_in[schema:lower()] and not sweep:has_removed(catalog, schema) then
      return false
    end
  end
  return not demotion.blindness(sweep.warehouse, catalog) and not next(occupied_schemas(sweep, catalog))
end

---@param sweep vlroute.Sweep
---@param catalog vlroute.Container
---@return boolean? # it has gone, or in a dry run would have
local function drop_catalog(sweep, catalog)
  if sweep.is_dry or not sweep.warehouse:catalog(catalog).exists then
    return true
  end
  local engine = sweep.warehouse:engine(catalog)
  return sweep.workspace.report:attempt(engine.drop_catalog, engine, catalog)
end

---@param sweep vlroute.Sweep
---@param catalogs vlroute.Container[]
local function sweep_catalogs(sweep, catalogs)
  sweep.warehouse:survey_catalogs(catalogs)
  for _, catalog in ipairs(catalogs) do
    if is_bare(sweep, catalog) and drop_catalog(sweep, catalog) then
      sweep:note("drop_catalog", catalog)
      sweep:commit({ [format.CONTAINERS .. catalog.id] = false })
    end
  end
end

---Most schemas are in use, so one that is out of reach is no news, and is passed over in silence.
---@param sweep vlroute.Sweep
function objects.sweep_containers(sweep)
  local schemas, catalogs, forgotten = {}, {}, {}
  for _, container in ipairs((sweep.store:scan(format.CONTAINERS))) do
    if sweep:forgets(container) then
      forgotten[format.CONTAINERS .. container.id] = false
    elseif engines.reach(sweep.workspace.config, container) then
      table.insert(container.schema and schemas or catalogs, container)
    end
  end
  sweep:commit(forgotten)
  sweep_schemas(sweep, schemas)
  sweep_catalogs(sweep, catalogs)
end

return objects
