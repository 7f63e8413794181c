-- Reads dbt_project.yml, and the vars.yml beside it.
local Node = require("vlroute.formats.node")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local scopes = require("vlroute.owners.dbt.scope")
local yaml = require("vlroute.formats.yaml")

local project_file = {}

---@param path string
---@return vlroute.Node
function project_file.read(path)
  local file = fs.join(path, "dbt_project.yml")
  if not fs.is_file(file) then
    return Node.new("map", { file = file })
  end
  local root = yaml.read_as_dbt(file)
  if not root:get("name") then
    problems.raise({ origin = { file = file }, message = "the project has no name", help = "give it a `name:`" })
  end
  return root
end

---@param path string
---@return vlroute.Node? # the `vars` of vars.yml, if it has any
function project_file.variables(path)
  local file = fs.join(path, "vars.yml")
  local written = fs.is_file(file) and yaml.read_as_dbt(file):get("vars") or nil
  if written and written.type ~= "map" then
    problems.raise({
      origin = written:origin(),
      message = "vars should be a map",
      help = "write `name: value` below it",
    })
  end
  return written and written.keys[1] and written
end

---@param written vlroute.Node? # a map of variables
---@return table<string, any> # None is `json.null`
function project_file.values(written)
  local variables = {}
  for name, node in (written or Node.new("map", {})):entries() do
    variables[name] = scopes.data(node)
  end
  return variables
end

---@param node vlroute.Node?
---@param scope vlroute.Scope
---@return string?
function project_file.text(node, scope)
  local value, fault = scopes.value(node, scope)
  if node and (fault or type(value) == "table") then
    problems.raise({
      origin = node:origin(),
      message = "cannot read this setting: " .. (fault and fault.template_fault or "it should be a single value"),
      help = "write the value out, or take it from env_var",
    })
  end
  return value and tostring(value)
end

return project_file
