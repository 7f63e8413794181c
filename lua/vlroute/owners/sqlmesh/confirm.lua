-- Reads SQLMesh's own views, to see which table each one is really on.
local Warehouse = require("vlroute.engines.warehouse")
local engines = require("vlroute.engines")
local relations = require("vlroute.model.relations")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")

---@class vlroute.SqlmeshClaim
---@field model vlroute.RoutedModel
---@field candidates vlroute.Relation[] # the tables that the state allows for
---@field object vlroute.Object? # SQLMesh's view; its table, where there is no view

---What depends on the answer: only what a listing shows, what published views read, or whether the state was understood.
---@alias vlroute.AtStake "listing"|"views"|"state"

---What can stand in the way of an answer, and how grave that is.
local OUTCOMES = {
  unreachable = {
    views = "error",
    state = "error",
    message = "SQLMesh's own views cannot be read, and its state alone does not settle which tables they are on",
    help = "let vlroute connect to the warehouse",
  },
  unseen = {
    views = "warning",
    state = "error",
    message = "SQLMesh's own views do not confirm these tables, so each is only the likelier of two",
    help = "run vlroute against the warehouse that this state describes",
  },
  contradicted = {
    listing = "warning",
    views = "error",
    state = "error",
    message = "SQLMesh's own views are on other tables than its state says",
    help = "if the state is an export, make it again",
  },
}

---@param claim vlroute.SqlmeshClaim
---@param warehouse vlroute.Warehouse
---@param confirmed table<string, vlroute.Relation> # gets the model's table
---@return string? outcome # nil if the table is known
---@return string? note
local function examine(claim, warehouse, confirmed)
  local object, model = assert(claim.object), claim.model
  local fault, listed = warehouse:catalog(object).fault, warehouse:find(object)
  if fault then
    return "unreachable", fault.message
  elseif listed and not model.own_view then
    return nil
  end
  local reads = listed and listed.sql and sql.references(listed.sql, warehouse:engine(object).dialect.syntax)
  if not reads or #reads ~= 1 then
    return "unseen", ("%s: %s"):format(relations.show(object), listed and "its text cannot be read" or "it is missing")
  end
  local read = relations.from_key(reads[1].key)
  for _, candidate in ipairs(claim.candidates) do
    -- An engine may leave out the parts of a name that go without saying.
    local whole = tables.merge(candidate, read)
    if relations.key(whole, "lower") == relations.key(candidate, "lower") then
      confirmed[model.id] = candidate
      return nil
    end
  end
  return "contradicted", ("%s reads %s"):format(relations.show(object), relations.show(read))
end

---It takes one request for each catalog.
---@param claims vlroute.SqlmeshClaim[]
---@param at_stake vlroute.AtStake
---@param config vlroute.Config
---@param report vlroute.Report
---@return table<string, vlroute.Relation> # the tables, by model id
return function(claims, at_stake, config, report)
  local warehouse <close> = Warehouse.open(config, report)
  warehouse:survey(tables.map(claims, function(claim)
    local model = claim.model
    local engine = engines.of(config.gateways[model.gateway])
    local stored = assert(model.table)
    local beside = engines.object(engine, stored, engine:site(stored.catalog))
    local relation = model.own_view or stored
    claim.object = engines.object(engine, relation, engine:site(relation.catalog, beside))
    return claim.object
  end))
  local notes, confirmed = {}, {}
  for _, claim in ipairs(claims) do
    local outcome, note = examine(claim, warehouse, confirmed)
    if outcome and note and OUTCOMES[outcome][at_stake] then
      tables.add_to(notes, outcome, note)
    end
  end
  for name, lines in tables.sorted(notes) do
    local outcome = OUTCOMES[name]
    report:add({
      severity = outcome[at_stake],
      message = outcome.message,
      notes = tables.distinct(lines),
      help = outcome.help,
    })
  end
  return confirmed
end
