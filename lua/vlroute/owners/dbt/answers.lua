-- Asks the hooks what to make of each of dbt's nodes, once, and holds their answers to what no policy may change.
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

---What `import` and `import_other` return.
---@class vlroute.DbtModel: vlroute.Relation
---@field kind string?
---@field gateway string?
---@field owner string?
---@field description string?
---@field meta table<string, any>?
---@field tags table<string, true>?
---@field pointer string? # a second name to publish it under
---@field columns table<string, vlroute.DocumentedColumn>? # this and the following are the node's, unless they are given
---@field access string?
---@field grants table<string, string[]>?
---@field group (string|table|false)?
---@field secure boolean?
---@field contract boolean?
---@field deprecation_date string?

---@class vlroute.DbtAnswer
---@field given vlroute.DbtModel
---@field hook "import"|"import_other"
---@field has_table boolean
---@field blame vlroute.Origin? # the user's hook that gave it

---@class vlroute.DbtAnswers
---@field private importer vlroute.DbtImporter
---@field private known table<vlroute.DbtNode, vlroute.DbtAnswer|false>
local Answers = {}
Answers.__index = Answers

---The resource types that `import` is always asked about.
Answers.ROUTED = tables.words("model seed snapshot")

-- dbt builds nothing for these resource types, and nothing that a plain SELECT can read for these materializations.
local NEVER_BUILT = tables.words("source exposure analysis operation metric saved_query semantic_model unit_test")
local UNREADABLE = tables.words("ephemeral metric_view semantic_view table_function")

local OPTIONAL_TEXTS = { "kind", "gateway", "owner", "description" }

---@param value any
---@return boolean
local function is_name(value)
  return type(value) == "string" and value:find("^%C+$") ~= nil
end
Answers.is_name = is_name

---@param given any
---@return boolean
local function is_model(given)
  if type(given) ~= "table" or not is_name(given.name) or not is_name(given.schema) then
    return false
  end
  for _, field in ipairs(OPTIONAL_TEXTS) do
    if type(given[field] or "") ~= "string" then
      return false
    end
  end
  return (not given.catalog or is_name(given.catalog))
    and type(given.meta or {}) == "table"
    and type(given.tags or {}) == "table"
    and not (given.tags and given.tags[1])
end

---@param importer vlroute.DbtImporter
---@return vlroute.DbtAnswers
function Answers.new(importer)
  return setmetatable({ importer = importer, known = {} }, Answers)
end

---@param node vlroute.DbtNode
---@return boolean
function Answers:has_table(node)
  if NEVER_BUILT[node.resource_type] or type(node.config) ~= "table" or UNREADABLE[node.config.materialized] then
    return false
  end
  local importer = self.importer
  local has_table = importer.hooks.has_table(node, importer.ctx)
  if type(has_table) ~= "boolean" then
    importer.policies:reject("has_table", node, "true or false")
  end
  return has_table
end

---@param node vlroute.DbtNode
---@return vlroute.DbtAnswer|false # false if the node is left out
function Answers:of(node)
  local importer, answer = self.importer, self.known[node]
  if answer ~= nil then
    return answer
  end
  local has_table = not node.fault and self:has_table(node)
  if has_table and not Answers.ROUTED[node.resource_type] and not (is_name(node.schema) and is_name(node.alias)) then
    importer.policies:reject("has_table", node, "false for a node without a schema and a name")
  end
  local hook = (has_table or Answers.ROUTED[node.resource_type]) and "import" or "import_other"
  local given = importer.hooks[hook](node, importer.ctx)
  if given and node.fault then
    problems.raise(node.fault)
  elseif given and importer.overridden[hook] and not is_model(given) then
    importer.policies:reject(hook, node, "false, or a model with a schema and a name, whose tags are a set")
  end
  answer = given and { given = given, hook = hook, has_table = has_table, blame = importer.policies.blame } or false
  if not importer.wants_only_routes then -- only lineage asks twice
    self.known[node] = answer
  end
  return answer
end

---The model of a node whose turn may be still to come. An error waits for that.
---@param node vlroute.DbtNode
---@return vlroute.DbtModel?
function Answers:peek(node)
  local answer = self.known[node]
  if answer == nil then
    answer = problems.try(self.of, self, node)
  end
  return answer and answer.given or nil
end

return Answers
