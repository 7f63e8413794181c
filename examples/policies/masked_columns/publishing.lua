-- Shows *** in place of each column that a dbt project tags pii.
local publishing = {}

---@type vlroute.Override
function publishing.views(model, ctx, inherited)
  local views = inherited(model, ctx)
  for _, view in ipairs(views) do
    view.replace = view.replace or {}
    for name, column in pairs(model.columns) do
      if column.tags.pii then
        view.replace[name] = ctx.literal("***")
      end
    end
  end
  return views
end

return publishing
