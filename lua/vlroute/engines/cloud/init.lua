-- What Databricks, Snowflake and BigQuery have in common: reading a connection, polling, and marks within a CREATE.
local Client = require("vlroute.engines.http.client")
local HttpEngine = require("vlroute.engines.http.engine")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local seed_types = require("vlroute.engines.cloud.seed_types")
local setting = require("vlroute.engines.setting")
local sign_in = require("vlroute.config.sign_in")
local standard = require("vlroute.engines.standard")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")
local tasks = require("vlroute.engines.http.tasks")
local unset = require("vlroute.config.unset")

---@class vlroute.CloudEngine: vlroute.HttpEngine
---@field open fun(self): vlroute.Client
---@field comment_clause fun(self, comment: string): string
---@field needed_settings table<string, true> # optional ones, but not to be lost to a variable that is not set
---@field opened vlroute.Client?
local Cloud = tables.merge(HttpEngine)

local FIRST_PAUSE, LONGEST_PAUSE = 0.02, 2

---@type vlroute.Credentials
local function no_headers()
  return {}
end

---The first of these settings that has a value. SQLMesh and dbt often have two names for one thing.
---@param ... string
---@return string?
function Cloud:setting(...)
  local connection = assert(self.gateway.connection)
  for _, key in ipairs({ ... }) do
    local value, node = self.settings[key], connection:get(key)
    if type(value) ~= "string" then
      value = setting(connection, key)
    end
    if value and value:find("%S") and not (node and node.unset) then
      return value
    end
  end
end

---Raises a problem with the connection's settings, at the line of `key` if it is there.
---@param key string
---@param message string
---@param help string?
---@return any
function Cloud:misconfigured(key, message, help)
  local node = assert(self.gateway.connection):get(key)
  problems.raise({
    origin = node and node:origin() or self.gateway.origin,
    message = ("gateway %q: %s"):format(self.gateway.name, message),
    help = help,
    is_outage = true,
  })
end

---Raises that none of these settings has a value, blaming an environment variable where one is at fault.
---@param keys string[]
---@param help string?
---@return any
function Cloud:lacks(keys, help)
  for _, key in ipairs(keys) do
    local node = assert(self.gateway.connection):get(key)
    if node and node.unset then
      self:misconfigured(key, ("%s needs the environment variable %s, which is not set"):format(key, node.unset))
    end
  end
  self:misconfigured(keys[1], ("a connection to %s needs %s"):format(self.facts.title, keys[1]), help)
end

---@param ... string
---@return string
function Cloud:required(...)
  return self:setting(...) or self:lacks({ ... })
end

---@param name string
---@return string?
function Cloud:variable(name)
  local value = (self.env or {})[name]
  return value ~= "" and value or nil
end

---@param path string # may begin with ~/
---@return string
function Cloud:read_file(path)
  if path:find("^~/") then
    path = fs.join(self:variable("HOME") or "~", path:sub(3))
  end
  return fs.read_bytes(path)
end

---@param options table # as for a client, but for what the connection and the environment supply
---@return vlroute.Client
function Cloud:new_client(options)
  return Client.new(tables.merge({ title = self.facts.title, origin = self.gateway.origin, env = self.env }, options))
end

---A client for a server that gives tokens. Secrets go to it and come from it, so it too must be encrypted.
---@param title string
---@param url string
---@param credentials vlroute.Credentials?
---@return vlroute.Client
function Cloud:token_service(title, url, credentials)
  return self:new_client({ title = title, url = url, credentials = credentials or no_headers })
end

---@return string?
function Cloud:way_to_sign_in()
  return sign_in.way(self.facts.dialect, (assert(self.gateway.connection)))
end

---@return vlroute.Client
function Cloud:client()
  if not self.opened then
    -- To go on without a role or a location that was meant to be there would put things in the wrong hands or place.
    unset.refuse(assert(self.gateway.connection), self.needed_settings)
    self.opened = self:open()
  end
  return self.opened
end

---Waits between two polls, longer as the statement takes longer.
---@param polls integer # so far
function Cloud:pause(polls)
  tasks.sleep(math.min(FIRST_PAUSE * 1.5 ^ polls, LONGEST_PAUSE))
end

---A random UUID, by which a server knows a request that it has seen before.
---@return string
function Cloud:request_id()
  local a, b, c, d, e = string.unpack(">I4I2I2I2I6", system.random_bytes())
  return ("%08x-%04x-%04x-%04x-%012x"):format(a, b, c & 0x0fff | 0x4000, d & 0x3fff | 0x8000, e)
end

---A query's table gets its mark in the statement that fills it; a seed's, after its last row.
---@param build vlroute.Build
---@return string[]
function Cloud:build(build)
  if build.seed then
    return standard.build(self, tables.merge(build, { seed = seed_types.spelled(build.seed, self.facts.dialect) }))
  end
  local head = ("CREATE OR REPLACE %s %s"):format(build.type:upper(), self:name(build.table))
  return { ("%s %s AS\n%s"):format(head, self:comment_clause(build.comment), build.query) }
end

return Cloud
