-- A project's `variables`, and which of them need care: those that hold a secret, and those that lack their value.
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local unset = require("vlroute.config.unset")

local variables = {}

---@class vlroute.SpecialVariable
---@field name string
---@field lacks vlroute.Problem? # it needs an environment variable that is not set, which is an error once it is used
---@field unset string? # that environment variable
---@field secrecy vlroute.Secrecy?

---@param special vlroute.SpecialVariable # is filled in
---@param key string # of the node
---@param node vlroute.Node
local function examine(special, key, node)
  if node.unset and not special.unset then
    special.lacks, special.unset = unset.problem("the variable " .. special.name, node), node.unset
  end
  local secrecy = not node.unset and node.text and secrets.add_variable(key, node.text)
  if node.secrecy and not secrecy then
    secrets.add(node.text)
  end
  if special.secrecy ~= "certain" then
    special.secrecy = secrecy or node.secrecy or special.secrecy
  end
  for inner_key, child in node:entries() do
    examine(special, type(inner_key) == "string" and inner_key or key, child)
  end
end

---@param written vlroute.Node? # a map of variables
---@return table<string, vlroute.SpecialVariable> # by name as written
function variables.special(written)
  local found = {}
  for _, name in ipairs(written and written.keys or {}) do
    local special = { name = name }
    examine(special, name, assert(written).children[name])
    found[name] = (special.lacks or special.secrecy) and special or nil
  end
  return found
end

---Makes the secrets among all of a project's variables known, whichever gateway this run uses.
---@param settings vlroute.Node
function variables.learn_secrets(settings)
  variables.special(settings:get("variables"))
  for _, gateway in pairs((settings:get("gateways") or {}).children or {}) do
    variables.special(gateway:get("variables"))
  end
end

---The variables that a model on this gateway sees. Both results are by names in lower case.
---@param settings vlroute.Node # its project's
---@param gateway string
---@return table<string, any> values
---@return table<string, vlroute.SpecialVariable> special
function variables.of_gateway(settings, gateway)
  local values, special = {}, {}
  for _, path in ipairs({ { "variables" }, { "gateways", gateway, "variables" } }) do
    local written = settings:get(table.unpack(path))
    local found = variables.special(written)
    for name, value in tables.sorted(written and written:plain() or {}) do
      values[name:lower()], special[name:lower()] = value, found[name]
    end
  end
  values.gateway, special.gateway = gateway, nil
  return values, special
end

return variables
