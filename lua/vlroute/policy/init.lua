-- A project's policies: the bundled layer, those that it lists, its own policies/ and --policies, stacked hook by hook.
local Layer = require("vlroute.policy.layer")
local context = require("vlroute.policy.context")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local protect = require("vlroute.policy.protect")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

---@alias vlroute.Hook fun(subject: table, ctx: table): any, string?, vlroute.Origin?

---A hook as a policy's file defines it.
---@alias vlroute.Override fun(subject: table, ctx: table, inherited: vlroute.Hook): any, string?, vlroute.Origin?

---What one layer's hook said.
---@class vlroute.Answer
---@field layer vlroute.LayerKind
---@field hook vlroute.Origin # where the hook is defined
---@field won boolean
---@field value any # nil if it deferred
---@field reason string?
---@field origin vlroute.Origin?
---@field error string? # if it failed, though only `explain` asked it

---@class vlroute.Policies
---@field layers vlroute.Layer[] # from the bottom
---@field context vlroute.Context
---@field package running vlroute.Layer[] # whose hooks are running, the innermost last; closing it drops that
---@field answers vlroute.Answer[]? # if set before `views` or a precedence hook is asked for, each layer's answer is added here
---@field blame vlroute.Origin? # the user's hook that answered last
---@field returned table<table, {hook: string, value: any}> # by subject: what a user's hook last said of it
local Policies = {}
Policies.__index = Policies

local KINDS = { "shared", "project", "command line" } -- from the bottom
local Running = {
  __close = function(layers)
    layers[#layers] = nil
  end,
}

---Each project gets its own copy of a folder's layer, so that nothing kept there passes from one to another.
---@param path string # the project's folder
---@param bundled vlroute.Layer
---@param folders table<vlroute.LayerKind, string[]> # one that is given twice keeps its lowest place
---@param inputs vlroute.Inputs
---@return vlroute.Policies
local function stack(path, bundled, folders, inputs)
  local layers, seen, top = { bundled }, {}, nil
  for _, kind in ipairs(KINDS) do
    for _, folder in ipairs(folders[kind] or {}) do
      if not seen[fs.canonical(folder)] then
        seen[fs.canonical(folder)] = true
        top = Layer.new(kind, folder, inputs, top)
        layers[#layers + 1] = top
      end
    end
  end
  for _, layer in ipairs(layers) do
    for policy in tables.sorted(layer.texts) do
      layer:hooks(policy)
    end
  end
  local running = setmetatable({}, Running)
  local self = { layers = layers, running = running, context = context.new(path, inputs, running) }
  self.returned = setmetatable({}, { __mode = "k" })
  return setmetatable(self, Policies)
end

---Makes each project's policies, and loads every file of the user's, so that a broken one stops the run.
---@param projects vlroute.Project[]
---@param extras string[] # the folders of --policies, lowest first
---@param inputs vlroute.Inputs
---@return table<vlroute.Project|"stored", vlroute.Policies> # "stored" is for models of projects that are not loaded
function Policies.load(projects, extras, inputs)
  for _, extra in ipairs(extras) do
    if not fs.is_folder(extra) then
      problems.raise({ origin = { file = extra }, message = "no such folder", help = "--policies names a folder" })
    end
  end
  local bundled = Layer.new("bundled", nil, inputs)
  local all = { stored = stack(".", bundled, { ["command line"] = extras }, inputs) }
  for _, project in ipairs(projects) do
    local own = fs.join(project.path, "policies")
    local folders = { shared = project.policy_folders, project = { own }, ["command line"] = extras }
    all[project] = stack(project.path, bundled, folders, inputs)
  end
  return all
end

---A hash of the user's policy files. What they require is recorded as it is read.
---@return string
function Policies:digest()
  local parts = {}
  for _, layer in ipairs(self.layers) do
    parts[#parts + 1] = layer.folder -- one without a policy may still hold modules and files
    for name, text in tables.sorted(layer.texts) do
      tables.extend(parts, { layer:file(name), text })
    end
  end
  return resolver.hash(parts)
end

local function nothing() end

---@param layer vlroute.Layer
---@param policy string
---@param name string
---@param beneath vlroute.Hook
---@return vlroute.Hook?
---@return vlroute.Origin? where
function Policies:of_layer(layer, policy, name, beneath)
  local hook = layer:hooks(policy)[name]
  if not hook then
    return nil
  end
  local where = { file = layer:file(policy), line = debug.getinfo(hook, "S").linedefined }
  if not layer.folder then -- the bundled hooks are trusted, and cost nothing but their call
    return hook, where
  end
  local protected = protect.hook(self, hook, name, where, beneath)
  local function within_layer(subject, ctx)
    local running <close> = self.running
    running[#running + 1] = layer
    return protected(subject, ctx)
  end
  return within_layer, where
end

---@param hook vlroute.Hook
---@param beneath vlroute.Hook
---@return vlroute.Hook
local function deferring(hook, beneath)
  return function(subject, ctx)
    local value, reason, origin = hook(subject, ctx)
    if value == nil then
      return beneath(subject, ctx)
    end
    return value, reason, origin
  end
end

---The hook as all the layers make it: one that returns nothing defers to the one beneath.
---@param policy string
---@param name string
---@return vlroute.Hook
---@return boolean is_overridden
function Policies:hook(policy, name)
  local trace = self.answers
    and (policy == "precedence" or name == "views")
    and require("vlroute.policy.trace").new(self, name)
  local stacked, is_overridden = nothing, false
  for _, layer in ipairs(self.layers) do
    local hook, where = self:of_layer(layer, policy, name, stacked)
    if hook then
      if trace then
        hook = trace:watch(hook, layer.kind, assert(where))
      end
      stacked = stacked == nothing and hook or deferring(hook, stacked)
      is_overridden = layer.folder ~= nil
    end
  end
  return trace and trace:around(stacked) or stacked, is_overridden
end

---Finds the layer that a hook's `false` comes from: the lowest of those from which it is the answer all the way up.
---@param policy string
---@param name string
---@param subject table
---@param ctx table
---@return vlroute.Origin? where
---@return boolean is_bundled
function Policies:who_refuses(policy, name, subject, ctx)
  local stacked, origin, is_bundled = nothing, nil, false
  for _, layer in ipairs(self.layers) do
    local hook, where = self:of_layer(layer, policy, name, stacked)
    if hook then
      stacked = deferring(hook, stacked)
      if problems.try(stacked, subject, ctx) ~= false then
        origin = nil
      elseif not origin then
        origin, is_bundled = where, not layer.folder
      end
    end
  end
  return origin, is_bundled
end

---Each layer's own hook, for a policy whose layers all run.
---@param policy string
---@param name string
---@return vlroute.Hook[]
function Policies:each(policy, name)
  return tables.map(self.layers, function(layer)
    return (self:of_layer(layer, policy, name, nothing))
  end)
end

---Raises an error for an answer that cannot be used.
---@param name string # the hook's
---@param subject table
---@param expected string
function Policies:reject(name, subject, expected)
  local last, about = self.returned[subject], protect.describe(subject)
  local returned = last and last.hook == name and ": it returned " .. protect.show(last.value) or ""
  problems.raise(problems.recurring({
    origin = self.blame,
    message = ("the hook %s gave no usable answer for %s%s"):format(name, about, returned),
    help = ("it should return %s, or nothing"):format(expected),
  }, name .. expected, about))
end

return Policies
