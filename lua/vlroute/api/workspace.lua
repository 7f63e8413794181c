-- One run's view of the user's files: config, policies and routed models.
local Config = require("vlroute.config")
local Inputs = require("vlroute.base.inputs")
local Policies = require("vlroute.policy")
local Router = require("vlroute.routing.router")
local cache = require("vlroute.base.cache")
local clock = require("vlroute.base.clock")
local collisions = require("vlroute.routing.collisions")
local json = require("vlroute.native.json")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

---A project as its loader has opened it. Each owner has a loader, vlroute.loaders.OWNER, whose
---`open(project, workspace)` gives one.
---@class vlroute.Source
---@field digest string? # a hash of its files, if its models may be cached
---@field is_retired boolean? # its owner has expired this environment, so its views go without the guard
---@field load fun(self, router: vlroute.Router, report: vlroute.Report) # gives the router each model
---@field definition (fun(self, model: vlroute.Model): vlroute.Definition)? # for a table that vlroute builds
---@field review (fun(self, models: vlroute.Model[], report: vlroute.Report))? # a plan's chance to ask the owner
---@field check_builds (fun(self, models: vlroute.Model[], report: vlroute.Report))? # asked if a plan builds any of them
---@field expires_at (integer|false)? # when its owner expires this environment; false for never

---@class vlroute.Workspace
---@field options vlroute.Options
---@field config vlroute.Config
---@field report vlroute.Report
---@field inputs vlroute.Inputs
---@field now integer
---@field kept_routes table<string, vlroute.Setting> # by gateway: routes that projects which are not loaded supplied
---@field is_explaining boolean?
---@field sources table<string, vlroute.Source> # by project id, once models are loaded
---@field lock_server vlroute.StoreServer? # holds this run's lock on a shared store, which can be lost
---@field private opened vlroute.Source[]?
---@field private layers table<any, vlroute.Policies>?
---@field private warned integer
local Workspace = {}
Workspace.__index = Workspace

---Reads the config. Errors that leave it usable wait in `report`.
---@param options vlroute.Options
---@param report vlroute.Report?
---@return vlroute.Workspace
function Workspace.open(options, report)
  report = report or problems.report()
  local config = report:attempt(Config.load, options, report) or report:raise()
  return setmetatable({
    options = options,
    config = config,
    report = report,
    inputs = Inputs.new(config.env),
    now = clock.now(options.env),
    kept_routes = {},
    sources = {},
    warned = 0,
  }, Workspace)
end

---For work on the store alone, which needs no project and must not fail for a fault in one.
---@param options vlroute.Options
---@return vlroute.Workspace
function Workspace.for_store(options)
  return setmetatable(
    { options = options, report = problems.report(), now = clock.now(options.env), warned = 0 },
    Workspace
  )
end

---Passes on the warnings so far, then raises the errors.
function Workspace:settle()
  local warnings = self.report.warnings
  for i = self.warned + 1, self.options.on_warning and #warnings or 0 do
    self.options.on_warning(warnings[i])
  end
  self.warned = #warnings
  self.report:raise()
end

---@param project vlroute.Project? # nil for models of projects that are not loaded
---@return vlroute.Policies
function Workspace:policies(project)
  if not self.layers then
    local extras = tables.one_or_many(self.options.policies)
    self.layers = self.report:attempt(Policies.load, self.config.projects, extras, self.inputs)
    if not self.layers then
      self:settle()
    end
    for _, policies in pairs(self.is_explaining and self.layers or {}) do
      policies.answers = {}
    end
  end
  return self.layers[project or "remote"]
end

---Has each project's loader open it, once.
---@return vlroute.Source[] # in the order of the projects
function Workspace:open_sources()
  self.opened = self.opened
    or tables.map(self.config.projects, function(project)
      self.sources[project.id] = self.report:attempt(
        require("vlroute.owners." .. (project.owner == "vlroute" and "files" or project.owner)).open,
        project,
        self
      )
      return self.sources[project.id]
    end)
  if #self.opened < #self.config.projects then
    self:settle()
  end
  return self.opened
end

---Loads every project's models, each with its gateway, its catalog and its base route.
---@return vlroute.Model[]
function Workspace:route()
  local routed = tables.list()
  for i, source in ipairs(self:open_sources()) do
    self.report:attempt(source.load, source, Router.new(self, self.config.projects[i], routed), self.report)
  end
  return collisions.distinct(routed, self.config, self.report)
end

---The same as `route`, through the cache.
---@return vlroute.Model[]
function Workspace:load_models()
  return cache.fetch(self, "models", { json.encode(self.kept_routes) }, function()
    return self:route()
  end)
end

---Puts a question to each source that has an answer to it, about its own models.
---@param question "review"|"check_builds"
---@param loaded vlroute.Model[]
---@param projects table<string, true>? # ids of those to ask; all by default
function Workspace:ask_owners(question, loaded, projects)
  for id, source in tables.sorted(self.sources) do
    if source[question] and (not projects or projects[id]) then
      local own = tables.filter(loaded, function(model)
        return model.project_id == id
      end)
      self.report:attempt(source[question], source, own, self.report)
    end
  end
end

return Workspace
