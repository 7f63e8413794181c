-- What every hook can ask of the world. The cache remembers the answers.
local fs = require("vlroute.base.fs")
local secrets = require("vlroute.base.secrets")

---@class vlroute.Context
---@field env fun(name: string): string? # an environment variable that is not a secret
---@field read fun(path: string): string? # a file's text, by its path in the project; nil if there is none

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

---@param folder string # the project's
---@param inputs vlroute.Inputs
---@return vlroute.Context
return function(folder, inputs)
  local context, texts = {}, {}

  function context.env(name)
    if type(name) ~= "string" then
      error("ctx.env takes a variable's name", 0)
    end
    local value = inputs:env(name)
    if secrets.is_secret_name(name) or (value and (secrets.add_variable(name, value) or secrets.within(value))) then
      error(("%s is a secret, and policies see none"):format(name), 0)
    end
    return value
  end

  function context.read(path)
    if type(path) ~= "string" or path:find("\0", 1, true) then
      error("ctx.read takes a file's path", 0)
    elseif texts[path] == nil then
      local file = fs.join(folder, path)
      require_ordinary(file, folder)
      local text = inputs:read(file)
      texts[path] = text and secrets.redact(text) or false
    end
    return texts[path] or nil
  end

  return context
end
