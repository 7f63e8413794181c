-- Follows dbt's `depends_on` from a node to the models and tables above it, and from exposures to their models.
local facts = require("vlroute.owners.dbt.facts")
local models = require("vlroute.model.models")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

---@alias vlroute.DbtReach {keys: table<string, true>, doubt: vlroute.Problem?}

---@class vlroute.DbtLineage
---@field private nodes table<string, vlroute.DbtNode> # by unique_id
---@field private answers vlroute.DbtAnswers
---@field private above table<string, table<vlroute.DbtNode, vlroute.DbtReach>> # by way
---@field private exposures table<string, vlroute.Exposure[]> # by model id
---@field private exposures_doubt vlroute.Problem?
local Lineage = {}
Lineage.__index = Lineage

local FOLLOWED = tables.words("model seed snapshot source function")

---@param node vlroute.DbtNode
---@return any[] # ids
local function parents_of(node)
  local depends_on = rawget(node, "depends_on")
  local ids = node.known_parents or type(depends_on) == "table" and rawget(depends_on, "nodes")
  return type(ids) == "table" and ids or models.NONE
end

---Each gives the key that stands for a node, or nothing if what lies above that node is meant.
---@type table<string, fun(node: vlroute.DbtNode, answers: vlroute.DbtAnswers): string?, vlroute.Problem?>
local WAYS = {}

function WAYS.parents(node, answers)
  local given = answers:peek(node)
  return given and relations.key(given)
end

function WAYS.reads(node)
  if node.fault then
    return nil, node.fault
  elseif node.resource_type ~= "function" and node.config.materialized ~= "ephemeral" then
    return resolver.key(node.database, node.schema, node.alias)
  end
end

---@private
---@param node vlroute.DbtNode
---@param way "parents"|"reads"
---@return vlroute.DbtReach
function Lineage:reach(node, way)
  local reach = self.above[way][node]
  if reach then
    return reach
  end
  reach = { keys = {}, doubt = node.parents_doubt }
  self.above[way][node] = reach -- before it is whole, so that a circle ends
  for _, id in ipairs(parents_of(node)) do
    local parent = self.nodes[id]
    if parent then
      local key, doubt = WAYS[way](parent, self.answers)
      if key then
        reach.keys[key] = true
      else
        local further = self:reach(parent, way)
        for found in pairs(further.keys) do
          reach.keys[found] = true
        end
        reach.doubt = reach.doubt or doubt or further.doubt
      end
    end
  end
  return reach
end

---@param value any
---@return string?
local function text(value)
  return type(value) == "string" and value or nil
end

---@private
---@param node vlroute.DbtNode|table
function Lineage:add_exposure(node)
  local reach = self:reach(node, "parents")
  local exposure = {
    name = tostring(node.name),
    type = text(rawget(node, "type")),
    owner = facts.owner(rawget(node, "owner")),
    url = text(rawget(node, "url")),
    maturity = text(rawget(node, "maturity")),
  }
  for id in pairs(reach.keys) do
    tables.add_to(self.exposures, id, exposure)
  end
  self.exposures_doubt = self.exposures_doubt or node.fault or reach.doubt
end

---@param nodes vlroute.DbtNode[] # all that were read, in the order of their ids
---@param answers vlroute.DbtAnswers
---@return vlroute.DbtLineage
function Lineage.new(nodes, answers)
  local by_id = {}
  for _, node in ipairs(nodes) do
    by_id[node.unique_id] = FOLLOWED[node.resource_type] and node
  end
  local self =
    setmetatable({ nodes = by_id, answers = answers, above = { parents = {}, reads = {} }, exposures = {} }, Lineage)
  for _, node in ipairs(nodes) do
    if node.resource_type == "exposure" then
      self:add_exposure(node)
    end
  end
  return self
end

---@param model vlroute.DeclaredModel # a draft, not yet guarded
---@param node vlroute.DbtNode
function Lineage:add(model, node)
  if node.parents_doubt or parents_of(node)[1] then
    local parents, reads = self:reach(node, "parents"), self:reach(node, "reads")
    model.lineage_doubt = reads.doubt or parents.doubt
    model.lineage = {
      parents = tables.keys(parents.keys),
      reads = tables.keys(reads.keys),
      is_partial = model.lineage_doubt and true,
    }
  end
  local exposures = next(self.exposures) and self.exposures[relations.key(model)]
  if self.exposures_doubt then
    unknown.mark(model, "exposures", self.exposures_doubt)
    model.known_exposures = exposures
  else
    model.exposures = exposures
  end
end

return Lineage
