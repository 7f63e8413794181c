-- Reads SQLMesh's own views, to see which table each one is really on.
local Warehouse = require("vlroute.engines.warehouse")
local engines = require("vlroute.engines")
local relations = require("vlroute.model.relations")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")

---@class vlroute.SqlmeshClaim
---@field model vlroute.Model
---@field candidates vlroute.Relation[] # the tables that the state allows for
---@field object vlroute.Object? # SQLMesh's view; its table, where there is no view

---How much depends on the answer: with "hint" only what is shown, with "check" what published views read,
---and with "proof" whether the state was understood at all.
---@alias vlroute.Rigour "hint"|"check"|"proof"

---What can stand in the way of an answer, and how grave that is.
local OUTCOMES = {
  unreachable = {
    check = "error",
    proof = "error",
    message = "SQLMesh's own views cannot be read, and its state alone does not settle which tables they are on",
    help = "let vlroute connect to the warehouse",
  },
  unseen = {
    check = "warning",
    proof = "error",
    message = "SQLMesh's own views do not confirm these tables, so each is only the likelier of two",
    help = "run vlroute against the warehouse that this state describes",
  },
  contradicted = {
    hint = "warning",
    check = "error",
    proof = "error",
    message = "SQLMesh's own views are on other tables than its state says",
    help = "if the state is an export, make it again",
  },
}

---@param claim vlroute.SqlmeshClaim
---@param warehouse vlroute.Warehouse
---@return string? outcome # nil once the model has the right table
---@return string? note
local function settle(claim, warehouse)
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
      model.table = candidate
      return nil
    end
  end
  return "contradicted", ("%s reads %s"):format(relations.show(object), relations.show(read))
end

---Corrects each model's `table`, with one request for each catalog.
---@param claims vlroute.SqlmeshClaim[]
---@param rigour vlroute.Rigour
---@param workspace vlroute.Workspace
---@param report vlroute.Report
return function(claims, rigour, workspace, report)
  local warehouse <close> = Warehouse.open(workspace, "read")
  warehouse:survey(tables.map(claims, function(claim)
    local model = claim.model
    local engine = engines.of(workspace.config.gateways[model.gateway])
    local stored = assert(model.table)
    local beside = engines.object(engine, stored, engine:site(stored.catalog))
    local relation = model.own_view or stored
    claim.object = engines.object(engine, relation, engine:site(relation.catalog, beside))
    return claim.object
  end))
  local notes = {}
  for _, claim in ipairs(claims) do
    local outcome, note = settle(claim, warehouse)
    if outcome and note and OUTCOMES[outcome][rigour] then
      notes[outcome] = notes[outcome] or {}
      notes[outcome][note] = true
    end
  end
  for name, lines in tables.sorted(notes) do
    local outcome = OUTCOMES[name]
    report:add({
      severity = outcome[rigour],
      message = outcome.message,
      notes = tables.keys(lines),
      help = outcome.help,
    })
  end
end
