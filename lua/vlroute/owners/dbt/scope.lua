-- What dbt's Jinja can ask for before any model runs. Everything else is a fault, so that nothing is guessed.
local json = require("vlroute.native.json")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local scopes = {}

local SECRET_PREFIX = "^DBT_ENV_SECRET"

---A scope in which a missing name is a fault, where Jinja would print nothing for it.
local Strict = {
  __index = function(_, name)
    return values.fail("only dbt knows %s", name)
  end,
}

---For what must be literal.
scopes.NOTHING = setmetatable({}, Strict)

-- An adapter's own words for a target's database and schema.
local TARGET_ALIASES = {
  athena = { catalog = "database" },
  bigquery = { project = "database", dataset = "schema" },
  databricks = { catalog = "database" },
  postgres = { dbname = "database" },
  redshift = { dbname = "database" },
  trino = { catalog = "database" },
}

---@param visible table<string, any>
---@return table
local function target_object(visible)
  local fields = tables.merge(visible)
  for alias, field in pairs(TARGET_ALIASES[visible.type] or {}) do
    fields[alias] = visible[field]
  end
  local target = values.object("target", values.freeze(fields))
  function fields.get(name)
    return target[name]
  end
  return target
end

---What each scope's `var` finds, before it is rendered.
---@type table<vlroute.Scope, fun(name: string): any>
local look_ups = setmetatable({}, { __mode = "k" })

---@param scope vlroute.Scope # from `scopes.new`
---@param name string
---@return any # not rendered; nil if it is not set
function scopes.variable(scope, name)
  return look_ups[scope](name)
end

---@param scope vlroute.Scope # from `scopes.new`
---@param name string
---@param default any
---@return any # not rendered
function scopes.required(scope, name, default)
  local value = look_ups[scope](name)
  if value == nil then
    return default == nil and values.fail("the variable %s is not set", name) or default
  end
  return value
end

---A value from YAML as Jinja sees it: a map keeps its order, and a null is None.
---@param node vlroute.Node
---@return any
function scopes.data(node)
  if node.type == "scalar" then
    return values.or_none(node.value)
  end
  local data = node.type == "list" and tables.list() or values.dict()
  for key, child in node:entries() do
    if node.type == "list" then
      data[key] = scopes.data(child)
    elseif tonumber(key) then -- it may or may not have been in quotes
      return values.freeze(node:plain())
    else
      values.put(data, key, scopes.data(child))
    end
  end
  return data
end

---@param env table<string, string>
---@param variables table<string, any>
---@param specials table<string, vlroute.SpecialVariable> # among them
---@param target table<string, any>? # nil in profiles.yml, which alone may hold secrets
---@return vlroute.Scope
function scopes.new(env, variables, specials, target)
  local scope = setmetatable({ target = target and target_object(target) }, Strict)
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
  local function look_up(name)
    local special = specials[name] or {}
    if special.lacks then
      error({ template_fault = special.lacks.message, unset = special.unset })
    end
    return special.secrecy == "certain" and target and secrets.MASK or values.freeze(variables[name])
  end
  look_ups[scope] = look_up
  local rendering = {}
  function scope.var(name, default)
    local value = look_up(name)
    if value == nil then
      return scopes.required(scope, name, default)
    elseif type(value) ~= "string" or not value:find("{[{%%#]") then
      return value
    elseif rendering[name] then
      values.fail("the variable %s is defined by itself", name)
    end
    rendering[name] = true
    local rendered, fault = values.attempt(require("vlroute.formats.jinja").text, value, scope)
    rendering[name] = nil
    return fault and error(fault) or rendered -- to dbt, what is written as text stays text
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
  local rendered = require("vlroute.formats.jinja").value((value:gsub("\n$", "")), scope) -- Jinja drops that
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
  if not node or node.type == "scalar" and not (node.text or "{"):find("{", 1, true) then
    return node and node.value
  end
  local value, fault = values.attempt(scopes.render, node:plain(), scope)
  if value == json.null then
    return nil
  end
  return value, fault
end

return scopes
