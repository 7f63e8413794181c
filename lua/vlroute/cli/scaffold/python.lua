-- Restates a config.py as the gateways and defaults of a vlroute.yaml.
local config_py = require("vlroute.cli.scaffold.config_py")
local engine_facts = require("vlroute.model.engine_facts")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local text = require("vlroute.cli.scaffold.text")

local get = config_py.get

local SETTINGS = {
  "project",
  "default_gateway",
  "default_connection",
  "gateway_managed_virtual_layer",
  "environment_suffix_target",
  "environment_catalog_mapping",
  "default_target_environment",
  "environment_ttl",
  "snapshot_ttl",
  "pinned_environments",
  "ignore_patterns",
  "model_naming",
}
local GATEWAY_SETTINGS = tables.words("connection state_connection state_schema")
local SECRET_HOLDERS = tables.words("private_key http_headers secrets filesystems")

---@class vlroute.Restatement
---@field lines string[]
---@field gaps string[] # the settings that the user must fill in
local Restatement = {}
Restatement.__index = Restatement

---@param class string? # such as DuckDBConnectionConfig
---@return string?
local function connection_type(class)
  local word = (class or ""):lower():match("^(.+)connectionconfig$")
  for name in pairs(engine_facts) do
    if name:gsub("_", "") == word then
      return name
    end
  end
end

---@param name string
---@param sketch vlroute.Sketch
---@return boolean
local function is_secret(name, sketch)
  local value = tostring(sketch.value):lower()
  local holds_one = value:find("://.*@") or value:find("password=") or value:find("token=")
  return holds_one ~= nil or SECRET_HOLDERS[name] or secrets.is_secret_name(name)
end

---@param path string[]
---@param line string
function Restatement:write(path, line)
  self.lines[#self.lines + 1] = ("  "):rep(#path - 1) .. line .. "\n"
end

---@param path string[]
---@param why string
function Restatement:leave_gap(path, why)
  self:write(path, ("# %s: (%s)"):format(text.scalar(path[#path]), why))
  self.gaps[#self.gaps + 1] = table.concat(path, ".")
end

---@param path string[]
---@param sketch vlroute.Sketch
function Restatement:add(path, sketch)
  local name, key = path[#path], text.scalar(path[#path])
  if sketch.variable and tostring(sketch.variable):find("^[%w_]+$") then
    local default = not is_secret(name, sketch) and sketch.value and tostring(sketch.value):match("^[%w_./:-]+$")
    local arguments = ("'%s'"):format(sketch.variable) .. (default and (", '%s'"):format(default) or "")
    self:write(path, ('%s: "{{ env_var(%s) }}"'):format(key, arguments))
  elseif is_secret(name, sketch) then
    self:leave_gap(path, "a secret: take it from env_var")
  elseif sketch.value ~= nil and not sketch.variable then
    self:write(path, ("%s: %s"):format(key, text.scalar(sketch.value)))
  elseif sketch.entries then
    local type = connection_type(sketch.class)
    self:write(path, key .. ":")
    if type then
      self:add(tables.join(path, { "type" }), { value = type })
    end
    for _, entry in ipairs(sketch.entries) do
      self:add(tables.join(path, { entry.name }), entry.value)
    end
  else
    self:leave_gap(path, "computed in config.py: write it out")
  end
end

---The config's gateways, as far as it spells out their names.
---@param config vlroute.Sketch
---@return {name: string, value: vlroute.Sketch}[]
local function gateways_of(config)
  local gateways = get(config, "gateways") or {}
  if gateways.class == "GatewayConfig" then
    return { { name = "", value = gateways } }
  elseif gateways.entries and gateways.entries[1] then
    return gateways.entries
  end
  local has_connection = get(config, "default_connection")
  local default = get(config, "default_gateway") or {}
  local name = not default.variable and default.value or has_connection and not get(config, "gateways") and ""
  return { name and { name = tostring(name), value = has_connection and { entries = {} } or {} } or nil }
end

---The gateways of a dbt project's targets. Only the selected one has the state_connection of config.py.
---@param config vlroute.Sketch
---@param profile vlroute.ScaffoldProfile
---@return {name: string, value: vlroute.Sketch}[]
local function targets_of(config, profile)
  local selected = (get(config, "dbt_target_name") or {}).value or profile.default
  local state = get(config, "state_connection")
  return tables.map(profile.names, function(name)
    local has_state = state and name == tostring(selected):lower()
    return { name = name, value = { entries = { has_state and { name = "state_connection", value = state } or nil } } }
  end)
end

---@param config vlroute.Sketch # a call of sqlmesh_config
function Restatement:add_dbt_settings(config)
  local target, infers = get(config, "dbt_target_name"), get(config, "infer_state_schema_name")
  if target and not get(config, "default_gateway") then
    self:add({ "default_gateway" }, target)
  end
  if infers then
    self:add({ "dbt" }, { entries = { { name = "infer_state_schema_name", value = infers } } })
  end
end

---@param gateways {name: string, value: vlroute.Sketch}[]
function Restatement:add_gateways(gateways)
  table.insert(self.lines, "\n" .. text.GATEWAYS)
  if not gateways[1] then
    table.insert(self.lines, "# Their names are not spelled out in config.py. Write each here, with its connection.\n")
    table.insert(self.lines, text.UNKNOWN_GATEWAYS .. "#     connection: {type: TYPE}\n")
    table.insert(self.gaps, "gateways")
    return
  end
  table.insert(self.lines, "gateways:\n")
  for _, gateway in ipairs(gateways) do
    table.insert(self.lines, text.gateway(gateway.name))
    for _, entry in ipairs(gateway.value.entries or { { name = "connection", value = {} } }) do
      if GATEWAY_SETTINGS[entry.name] then
        self:add({ "gateways", gateway.name, entry.name }, entry.value)
      end
    end
  end
end

---@param source string # the text of config.py
---@param profile vlroute.ScaffoldProfile? # in a dbt project
---@return string yaml
---@return string[] gaps # the settings that could not be copied
return function(source, profile)
  local config = config_py.read(source)
  local self = setmetatable({ lines = {}, gaps = {} }, Restatement)
  for _, name in ipairs(SETTINGS) do
    local setting = get(config, name)
    if setting then
      self:add({ name }, setting)
    end
  end
  local dialect = get(get(config, "model_defaults"), "dialect")
  if dialect or not profile then -- SQLMesh needs one, unless dbt's target supplies it
    self:add({ "model_defaults" }, { entries = { { name = "dialect", value = dialect or {} } } })
  end
  if profile then
    self:add_dbt_settings(config)
  end
  self:add_gateways(profile and not get(config, "gateways") and targets_of(config, profile) or gateways_of(config))
  return table.concat(self.lines), self.gaps
end
