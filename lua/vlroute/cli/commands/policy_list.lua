local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local terminal = require("vlroute.cli.terminal")

---@param hook vlroute.HookResult
---@return table row
local function row_of(hook)
  local places = {}
  for _, layer in ipairs(hook.layers) do
    table.insert(places, 1, layer.layer == "bundled" and "bundled" or problems.place(layer))
  end
  local joint = hook.policy == "checks" and ", and " or ", over "
  return { hook.project, hook.policy .. ".lua", hook.hook, places[1] and table.concat(places, joint) or "-" }
end

---@type vlroute.Command
return {
  order = 61,
  summary = "Show which policy files supply each hook",
  examples = { "vlroute policy list", "vlroute policy list -p sales --policies shared" },
  run = require("vlroute.api").policies,
  text = function(result, paint)
    return terminal.columns(tables.map(result.hooks, row_of), paint, { "PROJECT", "POLICY", "HOOK", "SUPPLIED BY" })
  end,
}
