-- SQLMesh can run a dbt project. It then takes its connection, and may take its state's schema, from dbt's profile.
local Node = require("vlroute.formats.node")
local has_connection = require("vlroute.config.gateways").has_connection
local problems = require("vlroute.base.problems")
local profiles = require("vlroute.owners.dbt.profile")
local project_file = require("vlroute.owners.dbt.project_file")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")
local targets = require("vlroute.owners.dbt.targets")

---@param target vlroute.DbtTarget
---@param is_selected boolean
---@return vlroute.Node
local function inferred_state_schema(target, is_selected)
  local schema = target.visible.schema
  if not schema and is_selected then
    problems.raise(tables.merge(target.lacks))
  end
  local name = ("sqlmesh_state_%s_%s"):format(target.visible.profile_name, schema or "None")
  local node = Node.of(name, target.connection:origin())
  node.unset = not schema and (target.connection:get("schema") or {}).unset or nil
  return node
end

---@param path string # the project's folder
---@param settings vlroute.Node # checked
---@param env table<string, string>
---@return vlroute.Node # with each target as a gateway; as they were if there is no profile
return function(path, settings, env)
  local scope = scopes.new(env, settings:plain("variables") or {}, {})
  local name = profiles.setting(env, "PROFILE") or project_file.text(project_file.read(path):get("profile"), scope)
  local profile = profiles.read(name, path, scope, env)
  if not profile then
    return settings
  end
  -- The first gateway is the default one, so a connection of the user's own stays ahead of the targets.
  local gateways = Node.new("map", profile.origin)
  for key, written in (settings:get("gateways") or Node.new("map", settings)):entries() do
    if not targets.find(profile, key) then
      gateways:put(key, written)
    end
  end
  local merged = settings:merge(Node.new("map", settings))
  merged:put("gateways", gateways)
  if (settings:plain("default_gateway") or "") == "" and not has_connection(merged) then
    merged:put("default_gateway", Node.of(profile.default, profile.origin))
  end
  local selected = targets.find(profile, merged:plain("default_gateway") or "")
  if selected and selected.fault then
    problems.raise(selected.fault)
  end
  if not gateways.keys[1] and not merged:get("default_gateway") then
    gateways:put("", Node.new("map", settings)) -- for default_connection
  end
  for _, target in ipairs(profile.targets) do
    local key = targets.gateway_name(target.name)
    local gateway = targets.gateway(target, settings:get("gateways", key))
    if settings:plain("dbt", "infer_state_schema_name") and not gateway.children.state_schema then
      gateway:put("state_schema", inferred_state_schema(target, target == selected))
    end
    gateways:put(key, gateway)
  end
  return merged
end
