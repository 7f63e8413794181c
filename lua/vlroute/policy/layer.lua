-- One layer of policies: the bundled files, or those of a folder.
local HOOKS = require("vlroute.policy.hooks")
local bundle = require("vlroute.native.bundle")
local context = require("vlroute.policy.context")
local fs = require("vlroute.base.fs")
local guard = require("vlroute.policy.guard")
local problems = require("vlroute.base.problems")
local sandbox = require("vlroute.policy.sandbox")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

---@alias vlroute.LayerKind "bundled"|"shared"|"project"|"command line"

---@class vlroute.Layer
---@field kind vlroute.LayerKind
---@field folder string? # nil for the bundled layer
---@field texts table<string, string> # a folder's policy files, by name without .lua
---@field beneath vlroute.Layer? # the next one down that has a folder
---@field read vlroute.FileReader # of the files in its folder
---@field private inputs vlroute.Inputs
---@field private modules table<string, any>
---@field private loading table<string, integer> # the guard's call in which a file began to load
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

---@param kind vlroute.LayerKind
---@param folder string? # nil for the bundled layer
---@param inputs vlroute.Inputs
---@param beneath vlroute.Layer?
---@return vlroute.Layer
function Layer.new(kind, folder, inputs, beneath)
  local self =
    setmetatable({ kind = kind, folder = folder, inputs = inputs, texts = {}, modules = {}, loading = {} }, Layer)
  if not folder then
    return self
  end
  self.beneath, self.read = beneath, context.reader(folder, inputs, "read_beside")
  for _, path in ipairs(fs.list(folder, 1)) do
    local name = path:match("^([^.].*)%.[Ll][Uu][Aa]$")
    if name then
      if not HOOKS[name] then
        fail_unknown({ file = fs.join(folder, path) }, name, "policy (put modules and specs in a folder below)", HOOKS)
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
  elseif HOOKS[name] then
    return self.texts[name]
  end
  return self.inputs:read(self:file(name))
end

---What `require` does in a file of this layer.
---@param name any
---@return any
function Layer:require(name)
  if name == "vlroute" then
    self.modules[name] = self.modules[name] or tables.merge(sandbox.api(), { read_beside = self.read })
    return self.modules[name]
  elseif name == "vlroute.resolver" then
    return self:require("vlroute").resolver
  elseif type(name) ~= "string" or (name .. "."):gsub("[%w_-]+[./]", "") ~= "" then
    error('require takes the name of a file below the policies\' folder, such as "lib.names"', 0)
  end
  local module = self:find(name)
  if not module then
    local below = self.beneath and ", and no policy folder beneath has it" or ""
    error(("there is no %s to require%s"):format(self:file(name), below), 0)
  end
  return module
end

---A module of this layer, or else of the nearest one beneath that has it.
---@param name string
---@return any
function Layer:find(name)
  if guard.running and self.loading[name] == guard.running then
    error(("%s is required while it loads: these files require each other in a circle"):format(self:file(name)), 0)
  end
  return self:module(name) or self.beneath and self.beneath:find(name)
end

---@param name string
---@param text string
---@return function
function Layer:compile(name, text)
  local file = self:file(name)
  local cjson
  local globals = sandbox.globals(function(wanted)
    if wanted == "cjson" then
      cjson = cjson or require("vlroute.policy.library.cjson")()
      return cjson
    end
    return self:require(wanted)
  end)
  local chunk, fault = load(text, (self.folder and "@" or "=") .. file, "t", globals)
  if chunk then
    return chunk
  end
  local line, message = tostring(fault):match(":(%d+): (.*)")
  return problems.raise({
    origin = { file = file, line = tonumber(line) },
    message = "not valid Lua: " .. (message or fault),
  })
end

---@param name string
---@param chunk function
---@return any
function Layer:run(name, chunk)
  self.loading[name] = guard.running
  local _ <close> = setmetatable({}, {
    __close = function()
      self.loading[name] = nil
    end,
  })
  return chunk() or true
end

---Runs a file of this layer, once.
---@param name string
---@return any # nil if there is no such file
function Layer:module(name)
  local text = self.modules[name] == nil and self:text(name)
  if text then
    local fault, module = guard.call(self.run, self, name, self:compile(name, text))
    if fault then
      fault.context = "the file failed to load"
      guard.raise(fault, { file = self:file(name) })
    end
    self.modules[name] = module
  end
  self.modules[name] = self.modules[name] or false
  return self.modules[name] or nil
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
  local checked = {}
  for name, hook in next, hooks do -- with no metamethod, which would run outside the guard
    checked[type(name) == "string" and name or "a " .. type(name)] = hook
  end
  for name, hook in tables.sorted(checked) do
    local line = type(hook) == "function" and debug.getinfo(hook, "S").linedefined or nil
    if not HOOKS[policy][name] then
      fail_unknown({ file = file, line = line }, name, "hook of " .. policy .. ".lua", HOOKS[policy])
    elseif not line then
      problems.raise({ origin = { file = file }, message = ("the hook %s should be a function"):format(name) })
    end
  end
  return checked
end

return Layer
