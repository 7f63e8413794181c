-- Makes several models of one file: one for each set of variables.
local blueprints = {}

---@param template vlroute.Template # path, project, name and properties, as they are written
---@param ctx vlroute.ProjectContext # project, env(name), read(path)
---@return table<string, any>[]? # nothing leaves it to the model's own `blueprints`
function blueprints.expand(template, ctx)
  if template.path:find("^models/example/") then
    local sets = {}
    for region in (ctx.env("EXAMPLE_REGIONS") or "north south"):gmatch("%S+") do
      sets[#sets + 1] = { region = region }
    end
    return sets
  end
end

return blueprints
