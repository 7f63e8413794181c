-- Finds the model that a user means by a name: all of it or its end, or a view's name.
local dialects = require("vlroute.model.dialects")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

---@param relation vlroute.Relation
---@param wanted vlroute.Relation
---@param case vlroute.Case
---@return boolean
local function matches(relation, wanted, case)
  return resolver.key(wanted.catalog and relation.catalog, wanted.schema and relation.schema, relation.name, case)
    == relations.key(wanted, case)
end

---@generic T: vlroute.ResolvedModel|vlroute.Snapshot
---@param all T[]
---@param name string
---@return T
return function(all, name)
  local key = resolver.parse(name, dialects.get("duckdb,normalization_strategy=case_sensitive").syntax)
    or resolver.parse(name, dialects.get("bigquery,normalization_strategy=case_sensitive").syntax) -- it takes hyphens and backticks
  local wanted = key and relations.from_key(key) or { name = name }
  local found = {}
  for _, attempt in ipairs({ { "keep" }, { "lower" }, { "lower", "view" } }) do
    found = found[1] and found
      or tables.filter(all, function(model)
        return tables.filter(attempt[2] and model.views or { model }, function(relation)
          return matches(relation, wanted, attempt[1])
        end)[1]
      end)
  end
  if #found > 1 then
    problems.raise({
      message = ("%s could be any of several models"):format(name),
      notes = tables.map(found, relations.show),
      help = "give all of its name",
    })
  elseif #found == 0 then
    local names = {}
    for _, model in ipairs(all) do
      names[relations.show({ schema = wanted.schema and model.schema, name = model.name }):lower()] = true
    end
    local meant = wording.nearest(name, names)
    problems.raise({
      message = ("there is no model %s"):format(name),
      help = meant and ("did you mean %s?"):format(meant) or "`vlroute routes` lists the models",
    })
  end
  return found[1]
end
