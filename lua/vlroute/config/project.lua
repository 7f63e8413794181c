-- One project's settings: its files merged, checked, and put in the form that owners use.
local Node = require("vlroute.formats.node")
local fs = require("vlroute.base.fs")
local gateways = require("vlroute.config.gateways")
local policy_folders = require("vlroute.config.policy_folders")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local sources = require("vlroute.config.sources")
local tables = require("vlroute.base.tables")
local validate = require("vlroute.config.validate")
local variables = require("vlroute.config.variables")

local project = {}

---@alias vlroute.ChooseOwner fun(path: string, written: vlroute.Node, options: vlroute.Options): vlroute.Owner

---@class vlroute.DefaultGateway: vlroute.Setting
---@field reason string
---@field lender string? # the id of the project whose default it is, if that is another

---@class vlroute.Project
---@field path string # its folder, as the user gave it
---@field name string # "" if it has none
---@field folder string # the last part of its folder's path
---@field home string # the part before that
---@field id string # what the store knows it by: its name, else "./" and its folder
---@field owner vlroute.Owner # who builds its tables
---@field settings vlroute.Node # all of them, checked
---@field defaults vlroute.Node # model_defaults, with the selected gateway's over them
---@field policy_folders string[] # that its `policies` setting lists, lowest first
---@field dialect string
---@field gateway vlroute.Setting? # model_defaults.gateway
---@field default_gateways vlroute.DefaultGateway[] # the one that it selects when it is loaded alone; if this run names that, its config's too
---@field has_own_default boolean # its default_gateway is the user's, and not a target of dbt's profile
---@field facts vlroute.EngineFacts? # of its engine, if its owner knows that better than the selected gateway
---@field spare_gateways table<string, true>? # that serve its other environments

---@param path string
local function fail_without_config(path)
  local python_file = sources.find(path, "config.py")
  if python_file then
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
---@param options vlroute.Options # `config` stands in for its config.yaml
---@param choose_owner vlroute.ChooseOwner
---@param env table<string, string>
---@param report vlroute.Report
---@return vlroute.Project
function project.read(path, options, choose_owner, env, report)
  if not fs.is_folder(path) then
    problems.raise({ origin = { file = path }, message = "no such folder", help = "name a project's folder with -p" })
  end
  local empty = Node.new("map", { file = path })
  ---@param file string?
  local function read(file)
    return file and sources.read(file, env) or empty
  end
  local sqlmesh_file, own_file = options.config or sources.sqlmesh_file(path), sources.own_file(path)
  local written = empty:merge(read(sqlmesh_file)):merge(read(own_file))
  local owner = choose_owner(path, written, options)
  local sample = owner.is_preview
    and not sqlmesh_file
    and not gateways.has_connection(written)
    and sources.sample_file(path)
  if sample then
    written = read(sample):merge(written)
    report:warn({
      origin = { file = sample },
      message = "there is no config.yaml, so the names are those of this sample",
      help = "copy it to config.yaml and fill it in, as SQLMesh needs too",
    })
  end
  if owner.reads_sqlmesh_config then
    if not sqlmesh_file and not own_file then
      fail_without_config(path)
    end
    written = written:merge(read(sources.home_file(env)))
  end
  local settings = validate(written:merge(sources.overrides(env)), report, own_file, owner.is_preview)
  variables.learn_secrets(settings)
  local self = tables.merge(
    { path = path, owner = owner, settings = settings, has_own_default = settings:get("default_gateway") ~= nil },
    owner.configure(path, settings, options, env, report)
  )
  self.name = self.settings:plain("project") or self.name or ""
  self.folder, self.home = fs.name(fs.canonical(path)), fs.name(fs.folder(fs.canonical(path)))
  self.id = self.name ~= "" and self.name or "./" .. self.folder
  self.defaults = self.settings:get("model_defaults") or empty
  self.policy_folders = report:attempt(policy_folders.of, settings, path) or {}
  return self
end

---Fills in what depends on the selected gateway.
---@param self vlroute.Project
---@param selected vlroute.Gateway
function project.select_gateway(self, selected)
  local gateway_defaults = self.settings:get("gateways", selected.name, "model_defaults")
  self.defaults = gateway_defaults and self.defaults:merge(gateway_defaults) or self.defaults
  local facts = self.facts or selected.facts
  self.dialect = self.defaults:plain("dialect") or facts and facts.dialect or "duckdb"
  self.gateway = self.defaults:setting("gateway")
  if self.gateway then
    self.gateway.value = resolver.fold(self.gateway.value, "lower")
  end
end

return project
