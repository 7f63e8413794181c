-- A project's policies: the bundled layer, its own policies/ and then --policies, stacked hook by hook.
local Layer = require("vlroute.policy.layer")
local fs = require("vlroute.fs")
local guard = require("vlroute.policy.guard")
local problems = require("vlroute.problems")
local readonly = require("vlroute.policy.readonly")
local resolver = require("vlroute.native.resolver")
local secrets = require("vlroute.secrets")
local tables = require("vlroute.tables")

---@alias vlroute.Hook fun(subject: table, ctx: table): any, string?, vlroute.Origin?

---What one layer's hook said.
---@class vlroute.Answer
---@field hook vlroute.Origin # where the hook is defined
---@field bundled boolean
---@field value any # nil if it deferred
---@field reason string?
---@field origin vlroute.Origin?

---What every hook can ask for. The cache remembers the answers.
---@class vlroute.Context
---@field env fun(name: string): string? # an environment variable that is not a secret
---@field read fun(path: string): string? # a file's text, by its path in the project; nil if there is none

---@class vlroute.Policies
---@field layers vlroute.Layer[] # from the bottom
---@field context vlroute.Context
---@field answers vlroute.Answer[]? # if set before a hook is asked for, each layer's answer is added here
---@field blame vlroute.Origin? # the user's hook that answered last
local Policies = {}
Policies.__index = Policies

---@param folder string
---@param inputs vlroute.Inputs
---@return vlroute.Context
local function make_context(folder, inputs)
  local context = {}
  function context.env(name)
    local value = inputs:env(name)
    if secrets.is_secret_name(name) or (value and secrets.within(value)) then
      error(("%s is a secret, and policies see none"):format(name), 2)
    end
    return value
  end
  function context.read(path)
    local text = inputs:read(fs.join(folder, path))
    return text and secrets.redact(text)
  end
  return context
end

---Makes each project's policies, and loads every file of the user's, so that a broken one stops the run.
---@param projects vlroute.Project[]
---@param extra string? # the folder of --policies
---@param inputs vlroute.Inputs
---@return table<vlroute.Project|"remote", vlroute.Policies> # "remote" is for models of projects that are not loaded
function Policies.load(projects, extra, inputs)
  if extra and not fs.is_folder(extra) then
    problems.raise({ origin = { file = extra }, message = "no such folder", help = "--policies names a folder" })
  end
  local bundled, top = Layer.new(nil, inputs), extra and Layer.new(extra, inputs)
  local all = { remote = setmetatable({ layers = { bundled, top }, context = make_context(".", inputs) }, Policies) }
  for _, project in ipairs(projects) do
    local folder = fs.join(project.path, "policies")
    local layers = { bundled, Layer.new(folder, inputs) }
    layers[3] = top and fs.canonical(folder) ~= fs.canonical(top.folder) and top or nil
    for _, layer in ipairs(layers) do
      for policy in tables.sorted(layer.texts) do
        layer:hooks(policy)
      end
    end
    all[project] = setmetatable({ layers = layers, context = make_context(project.path, inputs) }, Policies)
  end
  return all
end

---A hash of the user's policy files. What they require is recorded as it is read.
---@return string
function Policies:digest()
  local parts = {}
  for _, layer in ipairs(self.layers) do
    for name, text in tables.sorted(layer.texts) do
      tables.extend(parts, { layer:file(name), text })
    end
  end
  return resolver.hash(parts)
end

---@param subject table
---@return string
local function describe(subject)
  local named = subject.model or subject
  return named.unique_id
    or named.schema and named.name and named.schema .. "." .. named.name
    or named.name
    or named.path
end

---Makes a user's hook safe to call: its inputs are read-only, and its faults become errors.
---@param hook function
---@param name string
---@param where vlroute.Origin
---@param beneath vlroute.Hook
---@return vlroute.Hook
function Policies:protect(hook, name, where, beneath)
  local function inherited(subject, ctx)
    if type(subject) ~= "table" or type(ctx) ~= "table" then
      error("inherited takes the hook's own first two arguments", 2)
    end
    return beneath(readonly.unwrap(subject), readonly.unwrap(ctx))
  end
  return function(subject, ctx)
    local value, reason, origin = guard.call(where.file, function()
      return ("the hook %s failed for %s"):format(name, describe(subject))
    end, hook, readonly.view(subject), readonly.view(ctx), inherited)
    if value == nil then
      return nil
    end
    self.blame, origin = where, readonly.unwrap(origin)
    local is_origin = type(origin) == "table" and type(origin.file) == "string"
    return readonly.unwrap(value), type(reason) == "string" and reason or nil, is_origin and origin or where
  end
end

---@param hook vlroute.Hook
---@param where vlroute.Origin
---@param bundled boolean
---@return vlroute.Hook
function Policies:traced(hook, where, bundled)
  return function(subject, ctx)
    local value, reason, origin = hook(subject, ctx)
    table.insert(self.answers, { hook = where, bundled = bundled, value = value, reason = reason, origin = origin })
    return value, reason, origin
  end
end

local function nothing() end

---@param layer vlroute.Layer
---@param policy string
---@param name string
---@param beneath vlroute.Hook
---@return vlroute.Hook?
function Policies:of_layer(layer, policy, name, beneath)
  local hook = layer:hooks(policy)[name]
  if not hook then
    return nil
  end
  local where = { file = layer:file(policy), line = debug.getinfo(hook, "S").linedefined }
  -- The bundled hooks are trusted, and cost nothing but their call.
  hook = layer.folder and self:protect(hook, name, where, beneath) or hook
  return self.answers and self:traced(hook, where, not layer.folder) or hook
end

---The hook as all the layers make it: one that returns nothing defers to the one beneath.
---@param policy string
---@param name string
---@return vlroute.Hook
---@return boolean is_overridden
function Policies:hook(policy, name)
  local stacked, is_overridden = nothing, false
  for _, layer in ipairs(self.layers) do
    local beneath = stacked
    local hook = self:of_layer(layer, policy, name, beneath)
    if hook then
      is_overridden = layer.folder ~= nil
      stacked = beneath == nothing and hook
        or function(subject, ctx)
          local value, reason, origin = hook(subject, ctx)
          if value == nil then
            return beneath(subject, ctx)
          end
          return value, reason, origin
        end
    end
  end
  return stacked, is_overridden
end

---Each layer's own hook, for a policy whose layers all run.
---@param policy string
---@param name string
---@return vlroute.Hook[]
function Policies:each(policy, name)
  return tables.map(self.layers, function(layer)
    return self:of_layer(layer, policy, name, nothing)
  end)
end

---Raises an error for an answer that cannot be used.
---@param name string # the hook's
---@param subject table
---@param expected string
function Policies:reject(name, subject, expected)
  problems.raise({
    origin = self.blame,
    message = ("the hook %s gave no usable answer for %s"):format(name, describe(subject)),
    help = ("it should return %s, or nothing"):format(expected),
  })
end

return Policies
