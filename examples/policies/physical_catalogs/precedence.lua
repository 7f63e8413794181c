-- Stores the tables of some schemas in catalogs of their own, as physical_schema_mapping does for schemas.
-- Queries go on using the models' own names. It moves only tables that vlroute builds.
local precedence = {}

-- A Lua pattern for the schema, and its catalog. The first that matches decides.
local MAPPING = { { "^raw", "bronze" }, { "^staging$", "silver" } }

---@type vlroute.Override
function precedence.physical_catalog(model)
  if model.catalog or not model.schema then
    return nil -- a catalog in a model's name stands
  end
  for _, rule in ipairs(MAPPING) do
    if model.schema:find(rule[1]) then
      return rule[2], "its schema matches " .. rule[1]
    end
  end
end

return precedence
