-- A trial's step that finds a table for its view to read: its builder's, or one that SQLMesh or dbt built.
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")

---@param attempt vlroute.Attempt
---@param source vlroute.Object
local function read_no_rows(attempt, source)
  local engine = attempt.engine
  attempt.scratch:attempt("read", source, function()
    engine:will_list(source)
    engine:query(("SELECT 1 FROM %s WHERE 1 = 0"):format(engine:name(source)))
  end)
end

---Reads one table in each of the owner's schemas. A warehouse may hide a table that it would refuse, so one that is not
---listed is tried too.
---@param attempt vlroute.Attempt
---@param all vlroute.Object[]
---@return vlroute.Outcome
local function find_owners_table(attempt, all)
  local warehouse = attempt.warehouse
  attempt.scratch:survey({}, all)
  local listed, unlisted = {}, {}
  for _, source in ipairs(all) do
    table.insert(warehouse:find(source) and listed or unlisted, source)
  end
  local by_schema = tables.group(listed, function(source)
    return source.schema
  end)
  for _, group in ipairs(by_schema) do
    read_no_rows(attempt, group[1])
  end
  if listed[1] and attempt.engine.shapes_views then -- or its view would show all of the table
    attempt.source, attempt.is_owners = listed[1], true
  end
  if not unlisted[1] then
    return { detail = ("may read %s; no table is made, since vlroute builds none"):format(relations.show(listed[1])) }
  end
  local _, fault = problems.try(read_no_rows, attempt, unlisted[1])
  if fault and fault.privilege and not fault.message:find("not exist") then -- some do not say which of the two it is
    problems.raise(fault)
  end
  local others = unlisted[2] and (", nor are %d more"):format(#unlisted - 1) or ""
  return {
    status = "warning",
    detail = ("%s is not there to be seen%s"):format(relations.show(unlisted[1]), others),
    help = "let its owner build it, and let this connection read it",
  }
end

---@param attempt vlroute.Attempt
---@return vlroute.Outcome
return function(attempt)
  local trial, built = attempt.trial, attempt.built
  if next(trial.owners_tables) then
    local all = tables.values(trial.owners_tables)
    table.sort(all, function(a, b)
      return relations.key(a) < relations.key(b)
    end)
    return find_owners_table(attempt, all)
  elseif not built or not built.has_table then
    return { status = "skipped", detail = "there is no table to read" }
  end
  local source =
    tables.merge(built.trial.object, { gateway = trial.schema.gateway, connection = trial.schema.connection })
  read_no_rows(attempt, source)
  attempt.source = source
  return { detail = "may read " .. relations.show(source) }
end
