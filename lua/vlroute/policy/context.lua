-- What every hook can ask of the world. The cache remembers the answers.
local fs = require("vlroute.base.fs")
local readonly = require("vlroute.policy.readonly")
local secrets = require("vlroute.base.secrets")

---@class vlroute.Context
---@field env fun(name: string): string? # an environment variable that is not a secret
---@field read fun(path: string): string? # a file's text, from the project, else beside the policy; nil if there is none
---@field log fun(...: any) # writes values to standard error, for whoever is writing the policy

local context = {}

local LONGEST_LOGGED = 4000 -- bytes of one value
local SYSTEM_FOLDERS = { dev = true, proc = true, sys = true }

---@param path string
---@param folder string
local function require_ordinary(path, folder)
  local real = fs.canonical(path)
  local top = real:match("^/([^/]*)/")
  if fs.name(path) == ".env" or fs.name(real) == ".env" then
    error(("%s may hold secrets, and policies see none; use ctx.env"):format(path), 0)
  elseif SYSTEM_FOLDERS[top] and fs.canonical(folder):match("^/([^/]*)") ~= top then
    error(("%s is the system's, and differs from run to run"):format(path), 0)
  end
end

---@alias vlroute.FileReader fun(path: string): string?

---Reads each file once, by its path from a folder.
---@param folder string
---@param inputs vlroute.Inputs
---@param title string # what a policy calls it
---@return vlroute.FileReader
function context.reader(folder, inputs, title)
  local texts = {}
  return function(path)
    if type(path) ~= "string" or path:find("\0", 1, true) then
      error(title .. " takes a file's path", 0)
    elseif texts[path] == nil then
      local file = fs.join(folder, path)
      require_ordinary(file, folder)
      local text = inputs:read(file)
      texts[path] = text and secrets.redact(text) or false
    end
    return texts[path] or nil
  end
end

---@param folder string # the project's
---@param inputs vlroute.Inputs
---@param running vlroute.Layer[] # the last is the one whose hook is running
---@return vlroute.Context
function context.new(folder, inputs, running)
  local ctx, read = {}, context.reader(folder, inputs, "ctx.read")

  function ctx.env(name)
    if type(name) ~= "string" then
      error("ctx.env takes a variable's name", 0)
    end
    local value = inputs:env(name)
    if secrets.is_secret_name(name) or (value and (secrets.add_variable(name, value) or secrets.within(value))) then
      error(("%s is a secret, and policies see none"):format(name), 0)
    end
    return value
  end

  function ctx.read(path)
    local text, layer = read(path), running[#running]
    while not text and layer do
      text, layer = layer.read(path), layer.beneath
    end
    return text
  end

  function ctx.log(...)
    local caller, values = debug.getinfo(2, "Sl"), table.pack(...)
    for i = 1, values.n do
      values[i] = require("vlroute.policy.literal")(readonly.copy(values[i]), LONGEST_LOGGED)
    end
    local place = caller.source:find("^@") and ("%s:%d: "):format(caller.source:sub(2), caller.currentline) or ""
    io.stderr:write("log: ", place, table.concat(values, ", "), "\n")
    inputs.record.has_logged = true
  end

  return ctx
end

return context
