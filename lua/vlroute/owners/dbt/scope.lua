-- What dbt's Jinja can ask for before any model runs. Everything else is a fault, so that nothing is guessed.
local json = require("vlroute.native.json")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local scopes = {}

local SECRET_PREFIX = "^DBT_ENV_SECRET"

---A table in which a missing name is a fault, where Jinja would print nothing for it.
---@param known table
---@param prefix string # for the fault
---@return table
local function strict(known, prefix)
  return setmetatable(known, {
    __index = function(_, name)
      return type(name) == "string" and values.fail("only dbt knows %s%s", prefix, name) or nil
    end,
  })
end

---For what must be literal.
scopes.NOTHING = strict({}, "")

---@param env table<string, string>
---@param variables table<string, any>
---@param specials table<string, vlroute.SpecialVariable> # among them
---@param target table<string, any>? # nil in profiles.yml, which alone may hold secrets
---@return vlroute.Scope
function scopes.new(env, variables, specials, target)
  local scope = strict({ target = target and strict(tables.merge(target), "target.") }, "")
  function scope.env_var(name, default)
    local value = env[name]
    if name:find(SECRET_PREFIX) and target then
      values.fail("%s is a secret, which dbt allows only in profiles.yml", name)
    elseif value == nil and default == nil then
      error({ template_fault = ("the environment variable %s is not set"):format(name), unset = name })
    end
    -- What the project's files make of a variable is shown and stored, so there a secret gives way to a mask.
    local secrecy = value and secrets.add_environment_variable(name, value)
    return secrecy == "certain" and target and secrets.MASK or value or default
  end
  local rendering = {}
  function scope.var(name, default)
    local value, special = variables[name], specials[name] or {}
    if special.lacks then
      error({ template_fault = special.lacks.message, unset = special.unset })
    elseif special.secrecy == "certain" and target then
      return secrets.MASK
    elseif value == nil then
      return default == nil and values.fail("the variable %s is not set", name) or default
    elseif type(value) ~= "string" then
      return value
    elseif rendering[name] then
      values.fail("the variable %s is defined by itself", name)
    end
    rendering[name] = true
    local rendered, fault = values.attempt(scopes.render, value, scope)
    rendering[name] = nil
    return fault and error(fault) or values.text(rendered) -- to dbt, what is written as text stays text
  end
  return scope
end

---Renders each string in a plain value, as dbt does to its YAML files. `values.attempt` catches its faults.
---@param value any
---@param scope vlroute.Scope
---@return any # None is `json.null`
function scopes.render(value, scope)
  if type(value) == "table" then
    local rendered = tables.is_list(value) and tables.list() or {}
    for key, inner in tables.sorted(value) do
      rendered[key] = scopes.render(inner, scope)
    end
    return rendered
  elseif type(value) ~= "string" or not value:find("{[{%%#]") then
    return value
  end
  local rendered = require("vlroute.formats.jinja").value(value, scope)
  if type(rendered) == "function" then
    values.fail("a function is printed, not called")
  end
  return rendered == nil and "" or rendered
end

---A node's value, rendered.
---@param node vlroute.Node?
---@param scope vlroute.Scope
---@return any # nil for a null, and after a fault
---@return vlroute.TemplateFault?
function scopes.value(node, scope)
  local value, fault = values.attempt(scopes.render, node and node:plain(), scope)
  if value == json.null then
    return nil
  end
  return value, fault
end

return scopes
