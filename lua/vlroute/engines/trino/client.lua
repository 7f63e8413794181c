-- Turns a Trino connection's settings, under SQLMesh's and dbt's keys, into an HTTP client.
local Client = require("vlroute.engines.http.client")
local credentials = require("vlroute.engines.http.credentials")
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local setting = require("vlroute.engines.setting")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")
local text = require("vlroute.engines.http.text")
local wording = require("vlroute.base.wording")

---The settings that each method of authentication needs.
local METHODS = {
  ["no-auth"] = { "user" },
  basic = { "user", "password" },
  ldap = { "user", "password" },
  jwt = { "jwt_token" },
  certificate = { "client_certificate", "client_private_key" },
}

---@class vlroute.TrinoSettings
---@field gateway vlroute.Gateway
---@field values table<string, any>
local Settings = {}
Settings.__index = Settings

---@param key string
---@param complaint string
---@param help string?
---@return any
function Settings:refuse(key, complaint, help)
  local connection = assert(self.gateway.connection)
  problems.raise({
    origin = (connection:get(key) or connection):origin(),
    message = ("%s of gateway %q %s"):format(key, self.gateway.name, complaint),
    help = help,
    is_outage = true,
  })
end

---@param key string
---@return string?
function Settings:text(key)
  local connection = assert(self.gateway.connection)
  local node = connection:get(key)
  if node and node.unset then
    self:refuse(key, ("needs the environment variable %s, which is not set"):format(node.unset), "set it")
  end
  return setting(connection, key)
end

---@param key string
---@return string?
function Settings:file(key)
  local path = self:text(key)
  return path and (fs.is_file(path) and path or self:refuse(key, "names no file", "give the path of a PEM file"))
end

---@param key string
---@return table<string, any>
function Settings:map(key)
  local map = self.values[key] or {}
  if type(map) ~= "table" or map[1] ~= nil then
    self:refuse(key, "must be a map of names to values")
  end
  return map
end

---@return string
function Settings:method()
  local method = (self:text("method") or "no-auth"):lower()
  if not METHODS[method] then
    local known = wording.series(tables.keys(METHODS))
    self:refuse("method", ("is %s, which vlroute cannot sign in with"):format(method), "the methods are " .. known)
  end
  for _, key in ipairs(tables.extend({ "host" }, METHODS[method])) do
    if not self:text(key) then
      self:refuse(key, "is missing", "add it to the connection")
    end
  end
  return method
end

---@return string
function Settings:url()
  local scheme = self:text("http_scheme") or "https"
  local host, port = assert(self:text("host")), self:text("port")
  if scheme ~= "http" and scheme ~= "https" then
    self:refuse("http_scheme", "must be http or https")
  elseif host:find("/") then
    self:refuse("host", "must be a name or an address alone", "the scheme goes in http_scheme, and the port in port")
  end
  host = host:find("^%x*:%x*:[%x:.]*$") and "[" .. host .. "]" or host
  return scheme .. "://" .. host .. (port and ":" .. port or "")
end

---@param map table<string, any>
---@param write fun(value: any): string
---@return string?
local function assignments(map, write)
  local items = tables.map(tables.keys(map), function(name)
    return name .. "=" .. text.escape(write(map[name]))
  end)
  return items[1] and table.concat(items, ",")
end

---@param role any
---@return string
local function selected_role(role)
  role = tostring(role)
  local is_written_out = role == "ALL" or role == "NONE" or role:find("^ROLE{.*}$")
  return is_written_out and role or "ROLE{" .. role .. "}"
end

---@return table<string, string>
function Settings:headers()
  local tags = self.values.client_tags
  return tables.merge(self:map("http_headers"), {
    ["X-Trino-User"] = self:text("impersonation_user") or self:text("user"),
    ["X-Trino-Source"] = self:text("source") or "vlroute",
    ["X-Trino-Catalog"] = self.gateway.catalog and self.gateway.catalog.value,
    ["X-Trino-Time-Zone"] = self:text("timezone"),
    ["X-Trino-Session"] = assignments(self:map("session_properties"), tostring),
    ["X-Trino-Role"] = assignments(self:map("roles"), selected_role),
    ["X-Trino-Client-Tags"] = tables.is_list(tags) and table.concat(tables.map(tags, tostring), ",") or nil,
    ["X-Trino-Client-Capabilities"] = "PARAMETRIC_DATETIME",
  })
end

---@param method string
---@return (fun(): table<string, string>)?
function Settings:credentials(method)
  if method == "basic" or method == "ldap" then
    local headers = credentials.basic(assert(self:text("user")), (assert(self:text("password"))))
    return function()
      return headers
    end
  end
  return method == "jwt" and credentials.token((assert(self:text("jwt_token")))) or nil
end

---@return integer?
function Settings:retries()
  local given = self:text("retries")
  if given and not given:find("^%d%d?%d?$") then
    self:refuse("retries", "must be a whole number below 1000")
  end
  return given and math.tointeger(tonumber(given))
end

---@param gateway vlroute.Gateway
---@param values table<string, any> # its connection's settings
---@param env table<string, string>? # the process's by default
---@return vlroute.Client
return function(gateway, values, env)
  local settings = setmetatable({ gateway = gateway, values = values }, Settings)
  local method = settings:method()
  -- In dbt's profiles `cert` may also be true or false.
  local ca_file = type(values.cert) ~= "boolean" and settings:file("cert") or nil
  return Client.new({
    title = "Trino",
    origin = gateway.origin,
    url = settings:url(),
    headers = settings:headers(),
    credentials = settings:credentials(method),
    retries = settings:retries(),
    ca_file = ca_file,
    env = env or system.environment(),
    is_unverified = not ca_file and (values.verify == false or values.cert == false),
    certificate_file = method == "certificate" and settings:file("client_certificate") or nil,
    key_file = method == "certificate" and settings:file("client_private_key") or nil,
  })
end
