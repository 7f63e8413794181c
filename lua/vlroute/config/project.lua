-- One project's settings: its files merged, checked, and put in the form that loaders use.
local Node = require("vlroute.formats.node")
local fs = require("vlroute.base.fs")
local ignored = require("vlroute.config.ignored")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local sources = require("vlroute.config.sources")
local validate = require("vlroute.config.validate")
local variables = require("vlroute.config.variables")

local project = {}

---@alias vlroute.Owner "vlroute"|"sqlmesh"|"dbt"

---@class vlroute.Project
---@field path string # its folder, as the user gave it
---@field name string # "" if it has none
---@field folder string # the last part of its folder's path
---@field home string # the part before that
---@field id string # what the store knows it by: its name, else "./" and its folder
---@field owner vlroute.Owner # who builds its tables
---@field settings vlroute.Node # all of them, checked
---@field defaults vlroute.Node # model_defaults, with the selected gateway's over them
---@field dialect string
---@field gateway vlroute.Setting? # model_defaults.gateway
---@field dbt vlroute.DbtProject? # if dbt owns its tables

---@param path string
---@param written vlroute.Node
---@param options vlroute.Options
---@return vlroute.Owner
local function owner_of(path, written, options)
  local named = tostring(written:plain("tables", "owner")):lower()
  if named == "sqlmesh" or named == "dbt" or (named == "vlroute" and not options.sqlmesh_export) then
    return named --[[@as vlroute.Owner]]
  end
  local is_dbt = fs.is_file(fs.join(path, "dbt_project.yml"))
  if options.dbt_manifest and #options.projects == 1 and not options.sqlmesh_export then
    return "dbt"
  elseif options.sqlmesh_export and (not is_dbt or #options.projects == 1) then
    return "sqlmesh"
  end
  return is_dbt and "dbt" or "vlroute"
end

---@param path string
local function fail_without_config(path)
  local python_file = fs.join(path, "config.py")
  if fs.is_file(python_file) then
    problems.raise({
      origin = { file = python_file },
      message = "vlroute never runs Python, so it cannot read this config",
      help = "write the gateways and model_defaults.dialect in a vlroute.yaml beside it",
    })
  end
  problems.raise({
    origin = { file = path },
    message = "this folder has no config.yaml, vlroute.yaml or dbt_project.yml",
    help = "name a project's folder with -p",
  })
end

---Reads a project's settings: config.yaml, then vlroute.yaml, the user's own config and SQLMESH__ variables.
---@param path string
---@param config_file string? # stands in for config.yaml
---@param options vlroute.Options
---@param env table<string, string>
---@param report vlroute.Report
---@return vlroute.Project
function project.read(path, config_file, options, env, report)
  if not fs.is_folder(path) then
    problems.raise({ origin = { file = path }, message = "no such folder", help = "name a project's folder with -p" })
  end
  local empty = Node.new("map", { file = path })
  ---@param file string?
  local function read(file)
    return file and sources.read(file, env) or empty
  end
  local sqlmesh_file, own_file = config_file or sources.sqlmesh_file(path), sources.own_file(path)
  local written = empty:merge(read(sqlmesh_file)):merge(read(own_file))
  local owner = owner_of(path, written, options)
  if owner ~= "dbt" then
    if not sqlmesh_file and not own_file then
      fail_without_config(path)
    end
    written = written:merge(read(sources.home_file(env)))
  end
  local settings = validate(written:merge(sources.overrides(env)), report, own_file)
  variables.learn_secrets(settings)
  ignored.warn(path, settings, owner, report)
  local dbt
  if owner == "dbt" then
    dbt, settings = require("vlroute.owners.dbt.settings").read(path, settings, options, env)
  end
  local name = settings:plain("project") or dbt and dbt.name or ""
  local folder = fs.name(fs.canonical(path))
  return {
    path = path,
    name = name,
    folder = folder,
    home = fs.name(fs.folder(fs.canonical(path))),
    id = name ~= "" and name or "./" .. folder,
    owner = owner,
    settings = settings,
    dbt = dbt,
    defaults = settings:get("model_defaults") or empty,
    dialect = "", -- see project.settle
  }
end

---Fills in what depends on the selected gateway.
---@param self vlroute.Project
---@param selected vlroute.Gateway
function project.settle(self, selected)
  local gateway_defaults = self.settings:get("gateways", selected.name, "model_defaults")
  self.defaults = gateway_defaults and self.defaults:merge(gateway_defaults) or self.defaults
  local facts = self.dbt and self.dbt.facts or selected.facts
  self.dialect = self.defaults:plain("dialect") or facts and facts.dialect or "duckdb"
  self.gateway = self.defaults:setting("gateway")
  if self.gateway then
    self.gateway.value = resolver.fold(self.gateway.value, "lower")
  end
end

return project
