-- One layer of policies: the bundled files, or those of a folder.
local HOOKS = require("vlroute.policy.hooks")
local bundle = require("vlroute.native.bundle")
local fs = require("vlroute.fs")
local guard = require("vlroute.policy.guard")
local problems = require("vlroute.problems")
local sandbox = require("vlroute.policy.sandbox")
local tables = require("vlroute.tables")
local wording = require("vlroute.wording")

---@class vlroute.Layer
---@field folder string? # nil for the bundled layer
---@field texts table<string, string> # a folder's policy files, by name without .lua
---@field private inputs vlroute.Inputs
---@field private modules table<string, any>
local Layer = {}
Layer.__index = Layer

---@param origin vlroute.Origin
---@param name string
---@param what string
---@param known table<string, any>
local function fail_unknown(origin, name, what, known)
  local meant = wording.nearest(name, known)
  problems.raise({
    origin = origin,
    message = ("%s is no %s"):format(name, what),
    help = meant and ("did you mean %s?"):format(meant) or "the choices are " .. wording.series(tables.keys(known)),
  })
end

---@param folder string? # nil for the bundled layer
---@param inputs vlroute.Inputs
---@return vlroute.Layer
function Layer.new(folder, inputs)
  local self = setmetatable({ folder = folder, inputs = inputs, texts = {}, modules = {} }, Layer)
  for _, path in ipairs(folder and fs.list(folder) or {}) do
    local name = path:match("^([^/.][^/]*)%.[Ll][Uu][Aa]$")
    if folder and name then
      if not HOOKS[name] then
        fail_unknown({ file = fs.join(folder, path) }, name, "policy (put modules in a folder below)", HOOKS)
      end
      self.texts[name] = fs.read(fs.join(folder, path))
    end
  end
  return self
end

---@param name string # a policy's, or a module's with dots
---@return string
function Layer:file(name)
  return fs.join(self.folder or "policies", name:gsub("%.", "/") .. ".lua")
end

---@param name string
---@return string?
function Layer:text(name)
  if not self.folder then
    return bundle.read(self:file(name))
  end
  return self.texts[name] or not HOOKS[name] and self.inputs:read(self:file(name)) or nil
end

---Runs a file of this layer, once.
---@param name string
---@return any # nil if there is no such file
function Layer:module(name)
  local text = self.modules[name] == nil and self:text(name)
  if text then
    local file = self:file(name)
    local globals = sandbox.globals(function(wanted)
      return self:module(wanted) or error(("there is no %s to require"):format(self:file(wanted)), 2)
    end)
    local chunk, fault = load(text, (self.folder and "@" or "=") .. file, "t", globals)
    if not chunk then
      local line, message = tostring(fault):match(":(%d+): (.*)")
      problems.raise({
        origin = { file = file, line = tonumber(line) },
        message = "not valid Lua: " .. (message or fault),
      })
    end
    self.modules[name] = guard.call(file, function()
      return "the file failed to load"
    end, chunk --[[@as function]]) or true
  end
  return self.modules[name]
end

---@param policy string
---@return table<string, function>
function Layer:hooks(policy)
  local hooks, file = self:module(policy) or {}, self:file(policy)
  if type(hooks) ~= "table" then
    problems.raise({
      origin = { file = file },
      message = "a policy returns a table of hooks",
      help = "end it with `return`",
    })
  end
  for name, hook in pairs(hooks) do
    local line = type(hook) == "function" and debug.getinfo(hook, "S").linedefined or nil
    if not HOOKS[policy][name] then
      fail_unknown({ file = file, line = line }, tostring(name), "hook of " .. policy .. ".lua", HOOKS[policy])
    elseif not line then
      problems.raise({ origin = { file = file }, message = ("the hook %s should be a function"):format(name) })
    end
  end
  return hooks
end

return Layer
