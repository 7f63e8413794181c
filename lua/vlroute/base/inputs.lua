-- Reads files and environment variables for loaders and policies, and remembers
-- what they held, so that the cache can tell whether a result still stands.
local files = require("vlroute.native.files")
local fs = require("vlroute.base.fs")
local limits = require("vlroute.base.limits")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

---@class vlroute.InputRecord
---@field files table<string, string> # hashes, by path
---@field env table<string, string> # hashes, by name
---@field has_logged true? # a policy has; its author wants to see that on each run

---@class vlroute.Inputs
---@field record vlroute.InputRecord
---@field private variables table<string, string>
local Inputs = {}
Inputs.__index = Inputs

---@param variables table<string, string>
---@return vlroute.Inputs
function Inputs.new(variables)
  return setmetatable({ variables = variables, record = { files = {}, env = {} } }, Inputs)
end

---@param value string?
---@return string
local function hash_variable(value)
  return resolver.hash({ value })
end

---@param name string
---@return string?
function Inputs:env(name)
  self.record.env[name] = hash_variable(self.variables[name])
  return self.variables[name]
end

---@param path string
---@param form ("text"|"bytes")?
---@return string? # nil if there is no such file
function Inputs:read(path, form)
  local batch <close> = files.read({ path }, limits.data_bytes)
  self.record.files[path] = batch:digest()
  return fs.is_file(path) and fs.expect(path, batch[form or "text"](batch, 1)) or nil
end

---Does everything in an earlier run's record still hold what it held?
---@param record vlroute.InputRecord
---@return boolean
function Inputs:match(record)
  if record.has_logged then
    return false
  end
  for name, hash in pairs(record.env) do
    if hash_variable(self.variables[name]) ~= hash then
      return false
    end
  end
  for path, hash in pairs(record.files) do
    local batch <close> = files.read({ path }, limits.data_bytes)
    if batch:digest() ~= hash then
      return false
    end
  end
  return true
end

---Counts what an earlier run read as read by this one.
---@param record vlroute.InputRecord # one that matches
function Inputs:take_over(record)
  local own = self.record
  own.files, own.env = tables.merge(record.files, own.files), tables.merge(record.env, own.env)
end

return Inputs
