-- Lets one role read prod's views, and another those tagged pii. Development environments stay private.
local publishing = {}

---@param route vlroute.Route
---@param ctx vlroute.PublishingContext
---@return string[]?
function publishing.statements(route, ctx)
  if not ctx.environment.is_prod then
    return nil
  end
  local reader, other = ctx.project.variables.readers, ctx.project.variables.pii_readers
  if route.model.tags.pii then
    reader, other = other, reader
  end
  local view = ctx.name(route.view)
  return {
    ("GRANT USAGE ON SCHEMA %s TO %s"):format(ctx.quote(route.view.schema), ctx.quote(reader)),
    ("GRANT SELECT ON %s TO %s"):format(view, ctx.quote(reader)),
    -- Publishing keeps a view's grants, so a model that gains or loses the tag must shed its earlier readers.
    ("REVOKE SELECT ON %s FROM %s"):format(view, ctx.quote(other)),
  }
end

return publishing
