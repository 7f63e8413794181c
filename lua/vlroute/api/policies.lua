-- The part of the API that tells which layer supplies each hook.
local HOOKS = require("vlroute.policy.hooks")
local Inputs = require("vlroute.base.inputs")
local Policies = require("vlroute.policy")
local Projects = require("vlroute.api.projects")
local tables = require("vlroute.base.tables")

local api = {}

---@class vlroute.HookResult
---@field project string
---@field policy string
---@field hook string
---@field layers {layer: vlroute.LayerKind, file: string, line: integer}[] # that define it, from the bottom

---@param layers vlroute.Layer[]
---@param policy string
---@param name string
---@return table[]
local function suppliers(layers, policy, name)
  return tables.map(layers, function(layer)
    local hook = layer:hooks(policy)[name]
    return hook and { layer = layer.kind, file = layer:file(policy), line = debug.getinfo(hook, "S").linedefined }
  end)
end

---@param options vlroute.Options
---@return {hooks: vlroute.HookResult[]}
function api.list(options)
  local config, report = Projects.read_config(options)
  local extras, hooks = tables.one_or_many(options.policies), tables.list()
  local policies = report:attempt(Policies.load, config.projects, extras, Inputs.new(config.env))
  report:raise()
  for _, project in ipairs(config.projects) do
    local label = project.name ~= "" and project.name or project.path
    local layers = assert(policies)[project].layers
    for policy, names in tables.sorted(HOOKS) do
      for name in tables.sorted(names) do
        hooks[#hooks + 1] = { project = label, policy = policy, hook = name, layers = suppliers(layers, policy, name) }
      end
    end
  end
  return { hooks = hooks }
end

return api
