-- Finds routes that their engine cannot serve. `check` and `plan` run this, and every other layer's checks too.

---@class vlroute.Checks
local checks = {}

local PARTS = { "catalog", "schema", "name" }

---@param found table[]
---@param what string
---@param relation vlroute.Relation
---@param engine vlroute.EngineFacts
local function check_names(found, what, relation, engine)
  if not (engine.longest or engine.forbidden or engine.forbidden_in_schema) then
    return
  end
  for _, field in ipairs(PARTS) do
    local part = relation[field] or ""
    local length = engine.counts_bytes and #part or utf8.len(part) or #part
    local forbidden = engine.forbidden and part:match(engine.forbidden)
      or field == "schema" and engine.forbidden_in_schema and part:match(engine.forbidden_in_schema)
    if engine.longest and length > engine.longest then
      found[#found + 1] = {
        message = ("its %s's name %s is too long: %d %s, where %s allows %d"):format(
          what,
          part,
          length,
          engine.counts_bytes and "bytes" or "characters",
          engine.title,
          engine.longest
        ),
        help = "shorten the name of the model" .. (what == "view" and ", or of the environment" or ""),
      }
    elseif forbidden then
      found[#found + 1] = {
        message = ("its %s's name %s holds %q, which %s does not allow"):format(what, part, forbidden, engine.title),
        help = "rename it",
      }
    end
  end
end

---@param found table[]
---@param route vlroute.Route
---@param ctx vlroute.EnvironmentContext
local function check_catalog(found, route, ctx)
  local publisher, catalog = ctx.publisher, route.view.catalog
  local own = ctx.gateway.engine
  local engine = assert(own and own.catalogs ~= "many" and own or publisher.engine)
  local only = engine.catalogs == "one"
    and ((route.table or route.model).catalog or publisher.catalog and publisher.catalog.value)
  if engine.catalogs ~= "many" and catalog and catalog ~= only then
    local setting = ctx.gateway.virtual_layer_catalog
    found[#found + 1] = {
      origin = setting and setting.origin,
      message = ("gateway %q cannot publish in catalog %s: %s %s"):format(
        route.gateway,
        catalog,
        engine.title,
        only and "has no views across databases, and its tables are in " .. only or "has no catalogs"
      ),
      help = "on this engine use no virtual_layer_catalog, and give environments a schema or table suffix",
    }
  end
end

---@param route vlroute.Route
---@param ctx vlroute.EnvironmentContext
---@return table[] problems
function checks.check(route, ctx)
  local found = {}
  if route.table and route.model.built_by == "vlroute" and ctx.gateway.engine then
    check_names(found, "table", route.table, ctx.gateway.engine)
  end
  if route.is_published and ctx.publisher.engine then
    check_names(found, "view", route.view, ctx.publisher.engine)
    check_catalog(found, route, ctx)
  end
  return found
end

return checks
