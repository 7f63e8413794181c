-- Publishes models that are tagged pii in a catalog apart, which fewer people may read.
local precedence = {}

---@param catalog string?
---@return string
local function restricted(catalog)
  return assert(catalog, "restricted data needs an engine with catalogs") .. "_restricted"
end

---@type vlroute.Override
function precedence.published_catalog(model, ctx, inherited)
  if model.tags.pii then
    return restricted(inherited(model, ctx)), "tagged pii"
  end
end

---A mapping moves a whole environment to one catalog, and must not take restricted data there.
---@type vlroute.Override
function precedence.environment_catalog(model, ctx, inherited)
  if model.tags.pii and ctx.environment.catalog_mapping then
    return restricted(inherited(model, ctx)), "tagged pii, in a mapped environment"
  end
end

return precedence
