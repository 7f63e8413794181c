-- Reads a dbt project's targets from profiles.yml.
local Node = require("vlroute.formats.node")
local connections = require("vlroute.owners.dbt.connection")
local fs = require("vlroute.base.fs")
local scopes = require("vlroute.owners.dbt.scope")
local secrets = require("vlroute.base.secrets")
local unset = require("vlroute.config.unset")
local wording = require("vlroute.base.wording")
local yaml = require("vlroute.formats.yaml")

local profiles = {}

---@class vlroute.DbtTarget
---@field name string # as written
---@field connection vlroute.Node # with SQLMesh's keys; may hold secrets
---@field visible table<string, any> # what Jinja and hooks see as `target`
---@field fault vlroute.Problem? # a setting that could not be rendered, but not for want of a variable
---@field lacks vlroute.Problem? # why its database or its schema is not known

---@class vlroute.DbtProfile
---@field origin vlroute.Origin
---@field targets vlroute.DbtTarget[]
---@field names string[] # of the targets
---@field default string

---One of dbt's own settings from the environment, where DBT_ENGINE_NAME beats DBT_NAME.
---@param env table<string, string>
---@param name string
---@return string?
function profiles.setting(env, name)
  for _, prefix in ipairs({ "DBT_ENGINE_", "DBT_" }) do
    if (env[prefix .. name] or "") ~= "" then
      return env[prefix .. name]
    end
  end
end

---@param folder string
---@param env table<string, string>
---@return string?
local function find_file(folder, env)
  local named = profiles.setting(env, "PROFILES_DIR")
  local places = named and { named } or { folder, ".", env.HOME and env.HOME .. "/.dbt" }
  for _, place in ipairs(places) do
    local file = fs.join(place, "profiles.yml")
    if fs.is_file(file) then
      return file
    end
  end
end

---A setting that lacks its variable is marked, and stops only the command that needs it.
---@param node vlroute.Node
---@param scope vlroute.Scope
---@param faults vlroute.Problem[]
---@return vlroute.Node
local function render(node, scope, faults)
  if node.type ~= "scalar" then
    local rendered = Node.new(node.type --[[@as "map"|"list"]], node)
    for key, child in node:entries() do
      rendered:put(key, render(child, scope, faults))
    end
    return rendered
  elseif type(node.value) ~= "string" then
    return node
  end
  local value, fault = scopes.value(node, scope)
  if not fault then
    return Node.of(value, node:origin())
  elseif not fault.unset then
    faults[#faults + 1] = {
      origin = node:origin(),
      message = "cannot render this setting: " .. fault.template_fault,
      help = "write the value out, or take it from env_var",
    }
  end
  local missing = Node.of("None", node:origin())
  missing.unset = fault.unset
  return missing
end

---@param name string
---@param what "database"|"schema"
---@param node vlroute.Node?
---@param target vlroute.Node
---@return vlroute.Problem?
local function lack_of(name, what, node, target)
  if node and node.unset then
    return unset.problem(("the %s of target %q"):format(what, name), node)
  elseif node and node.type ~= "scalar" then
    return {
      origin = node:origin(),
      message = ("the %s of target %q should be a single value"):format(what, name),
      help = "write its name",
    }
  elseif what == "schema" and not node then
    return { origin = target:origin(), message = ("target %q has no schema"):format(name), help = "give it one" }
  end
end

---@param node vlroute.Node?
---@return string?
local function known_text(node)
  return node and not node.unset and node.text or nil
end

---@param name string
---@param written vlroute.Node
---@param scope vlroute.Scope
---@param folder string
---@return vlroute.DbtTarget
local function read_target(name, written, scope, folder)
  local faults, visible = {}, {}
  local rendered = render(written.type == "map" and written or Node.new("map", written), scope, faults)
  local connection, database, schema = connections.translate(rendered, folder)
  secrets.add_settings(connection:plain())
  for key, child in rendered:entries() do
    local text = known_text(child)
    if text and not secrets.is_secret_name(key) and not secrets.within(text) then
      visible[key] = child.value
    end
  end
  visible.name, visible.target_name = name, name
  if not rendered:get("threads") then
    visible.threads = 1
  end
  visible.database, visible.schema = known_text(database), known_text(schema)
  local lacks = lack_of(name, "database", database, rendered) or lack_of(name, "schema", schema, rendered)
  return { name = name, connection = connection, visible = visible, fault = faults[1], lacks = lacks }
end

---@param name string?
---@param folder string # the project's
---@param scope vlroute.Scope
---@param env table<string, string>
---@return vlroute.DbtProfile?
---@return vlroute.Problem? # why there is none
function profiles.read(name, folder, scope, env)
  local file = name and find_file(folder, env)
  if not file then
    return nil,
      {
        origin = { file = fs.join(folder, "dbt_project.yml") },
        message = name and ("no profiles.yml holds the profile %q"):format(name) or "no dbt profile is named here",
        help = "keep profiles.yml in the project, in ~/.dbt or in DBT_PROFILES_DIR; "
          .. "or use a manifest, and give a gateway its connection in vlroute.yaml",
      }
  end
  local root = yaml.read_as_dbt(file)
  local outputs = root:get(name, "outputs")
  if not outputs or outputs.type ~= "map" or not outputs.keys[1] then
    return nil,
      {
        origin = (root:get(name) or root):origin(),
        message = ("there is no profile %q with targets under `outputs`"):format(name),
        help = "the profiles are " .. wording.series(root.keys or {}),
      }
  end
  local targets = {}
  for target_name, written in outputs:entries() do
    local target = read_target(target_name, written, scope, folder)
    target.visible.profile_name = name
    targets[#targets + 1] = target
  end
  local default = profiles.setting(env, "TARGET") or scopes.value(root:get(name, "target"), scope) or "default"
  return { origin = outputs:origin(), targets = targets, names = outputs.keys, default = tostring(default) }
end

return profiles
