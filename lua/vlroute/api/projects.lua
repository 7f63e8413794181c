-- Reads the user's projects for one call of the API, and hands the results from stage to stage.
local Config = require("vlroute.config")
local Contexts = require("vlroute.routing.contexts")
local Inputs = require("vlroute.base.inputs")
local Policies = require("vlroute.policy")
local Router = require("vlroute.routing.router")
local cache = require("vlroute.api.cache")
local collisions = require("vlroute.routing.collisions")
local json = require("vlroute.native.json")
local models = require("vlroute.model.models")
local owners = require("vlroute.owners")
local problems = require("vlroute.base.problems")
local routing = require("vlroute.routing")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

---@class vlroute.Projects
---@field options vlroute.Options
---@field config vlroute.Config
---@field report vlroute.Report
---@field inputs vlroute.Inputs
---@field sources table<string, vlroute.Source> # by project id
---@field opened vlroute.Source[] # the same, in the order of the projects
---@field policies table<vlroute.Project|"stored", vlroute.Policies>
---@field ids string[]? # if only a part is to be planned: its models
local Projects = {}
Projects.__index = Projects

---@type vlroute.LoadEngine
local function load_engine(file, type)
  return require("vlroute.engines.own").load(file, type)
end

---Errors that leave the config usable wait in the report.
---@param options vlroute.Options
---@param report vlroute.Report? # by default a new one, which tells the caller of warnings
---@return vlroute.Config
---@return vlroute.Report
function Projects.read_config(options, report)
  report = report or problems.report(options.on_warning)
  return report:attempt(Config.load, options, owners.choose, load_engine, report) or report:raise(), report
end

---Has each project's owner open it, and loads the policies. It reads no model yet.
---@param options vlroute.Options
---@param config vlroute.Config
---@param report vlroute.Report
---@return vlroute.Projects
function Projects.open(options, config, report)
  local self = { options = options, config = config, report = report, inputs = Inputs.new(config.env), sources = {} }
  self.opened = tables.map(config.projects, function(project)
    self.sources[project.id] = report:attempt(require(project.owner.source).open, project, config, options, self.inputs)
    return self.sources[project.id]
  end)
  self.policies = #self.opened == #config.projects
      and report:attempt(Policies.load, config.projects, tables.one_or_many(options.policies), self.inputs)
    or report:raise()
  return setmetatable(self, Projects)
end

---Enough of the projects for a key in the cache, with their owners' stamps for digests.
---@param options vlroute.Options
---@param config vlroute.Config
---@param report vlroute.Report
---@return vlroute.Projects? # nil unless all have one
local function stamped(options, config, report)
  local self = { options = options, config = config, report = report, inputs = Inputs.new(config.env) }
  self.opened = tables.map(options.cache and config.projects or {}, function(project)
    local stamp = project.owner.stamp and problems.try(require(project.owner.stamp), project, config, options)
    return stamp and { digest = stamp } or nil
  end)
  self.policies = #self.opened == #config.projects
    and problems.try(Policies.load, config.projects, tables.one_or_many(options.policies), self.inputs)
  return self.policies and self or nil
end

---Opens the projects and gives what `compute` makes of them, through the cache. While their owners' stamps stay the
---same, they are not even opened.
---@generic T
---@param options vlroute.Options
---@param config vlroute.Config
---@param report vlroute.Report
---@param result {name: string, depends_on: string[], compute: fun(projects: vlroute.Projects): T, boolean?} # as for `cache.fetch`
---@return T
function Projects.cached(options, config, report, result)
  local unopened = stamped(options, config, report)
  local function open_and_fetch()
    local self = Projects.open(options, config, report)
    local value, is_lasting = cache.fetch(self, result.name, result.depends_on, function()
      return result.compute(self)
    end)
    if unopened then
      unopened.inputs = self.inputs
    end
    return value, not is_lasting
  end
  local value = unopened and cache.fetch(unopened, "stamped-" .. result.name, result.depends_on, open_and_fetch)
    or open_and_fetch()
  report:raise()
  return value
end

---@param options vlroute.Options
---@param report vlroute.Report?
---@return vlroute.Projects
function Projects.read(options, report)
  return Projects.open(options, Projects.read_config(options, report))
end

---@param kept_routes table<string, vlroute.Setting>? # by gateway: routes that projects which are not loaded supplied
---@return vlroute.Contexts
function Projects:contexts(kept_routes)
  return Contexts.new(self.config, self.policies, kept_routes or {})
end

---@param policies vlroute.Policies
---@return boolean
local function are_bundled(policies)
  return not tables.filter(policies.layers, function(layer)
    return next(layer.texts)
  end)[1]
end

---Loads every project's models, each with its gateway, its catalog and its base route.
---@param kept_routes table<string, vlroute.Setting>?
---@param wants_only_routes boolean? # the caller will not look at the models' columns
---@return vlroute.RoutedModel[]
function Projects:route(kept_routes, wants_only_routes)
  local routed, report, contexts = {}, self.report, self:contexts(kept_routes)
  for i, source in ipairs(self.opened) do
    local router = Router.new(contexts, self.config.projects[i])
    local hooks = router:for_owner()
    hooks.wants_only_routes = wants_only_routes and are_bundled(hooks.policies)
    for _, declared in ipairs(report:attempt(source.load, source, hooks, report) or {}) do
      routed[#routed + 1] = report:attempt(router.route, router, declared)
    end
  end
  return collisions.distinct(routed, self.config, report)
end

---Does any project take its models from its owner's state?
---@return boolean
function Projects:reads_a_state()
  return tables.filter(self.opened, function(source)
    return source.deployment
  end)[1] ~= nil
end

---@return boolean
function Projects:has_users_policies()
  return tables.filter(self.config.projects, function(project)
    return not are_bundled(self.policies[project])
  end)[1] ~= nil
end

---With the bundled policies, to keep the models costs as much as to route them again, and each edit would pay for it.
---A source that reads a state answers later questions from what it has loaded, so it must load.
---@return boolean
function Projects:keeps_models()
  return not self:reads_a_state() and self:has_users_policies()
end

---The same projects with only some of their files, and a report that tells nobody. Each source must have `only`.
---@param files table<integer, true> # by their numbers, counted through all the projects
---@param all_ids string[] # of the models that there are in all
---@param ids string[]? # of those that the part has
---@return vlroute.Projects
function Projects:part(files, all_ids, ids)
  local part, before = tables.merge(self, { report = problems.report(), sources = {}, opened = {}, ids = ids }), 0
  for i, source in ipairs(self.opened) do
    local indexes = {}
    for index = 1, #source.paths do
      indexes[#indexes + 1] = files[before + index] and index or nil
    end
    part.opened[i], before = source:only(indexes, all_ids), before + #source.paths
    part.sources[self.config.projects[i].id] = part.opened[i]
  end
  return setmetatable(part, Projects)
end

---The same as `route`, through the cache.
---@param kept_routes table<string, vlroute.Setting>?
---@return vlroute.RoutedModel[]
function Projects:load(kept_routes)
  if not self:keeps_models() then
    return self:route(kept_routes)
  end
  local loaded = cache.fetch(self, "models", { json.encode(kept_routes or {}) }, function()
    local routed = self:route(kept_routes)
    return { routed = routed, declared = tables.map(routed, models.earlier) }
  end)
  for i, model in ipairs(loaded.routed) do
    if not getmetatable(model) then -- it was read from the cache
      models.extend(unknown.guard(loaded.declared[i]), model)
    end
  end
  return loaded.routed
end

---The models with their tables and views, from the files alone. Errors wait in the report.
---@param loaded vlroute.RoutedModel[]? # if they have been loaded already
---@return vlroute.ResolvedModel[]
---@return vlroute.Views
---@return vlroute.Graph
function Projects:resolve(loaded)
  return routing.resolve(loaded or self:load(), self:contexts(), self.options.environment, self.report)
end

---The same with only what `routes` lists.
---@return vlroute.ResolvedModel[]
function Projects:resolve_routes()
  local builds_tables = tables.filter(self.config.projects, function(project)
    return project.owner.is_vlroute
  end)[1]
  local loaded, skips_links = self:route(nil, true), not builds_tables and not self:has_users_policies()
  return (routing.resolve(loaded, self:contexts(), self.options.environment, self.report, skips_links))
end

---@param loaded vlroute.RoutedModel[]
---@return table<string, vlroute.RoutedModel[]> # by project id
local function group_by_project(loaded)
  local groups = {}
  for _, model in ipairs(loaded) do
    tables.add_to(groups, model.project_id, model)
  end
  return groups
end

---Puts a question to each source that has an answer to it, about its own models.
---@param question "confirm_tables"|"check_builds"
---@param loaded vlroute.RoutedModel[]
---@param asked table<string, true>? # ids of the projects to ask; all by default
---@param ... any # further arguments of the question
---@return table # the answers, merged
function Projects:ask_owners(question, loaded, asked, ...)
  local answers, by_project = {}, nil
  for id, source in tables.sorted(self.sources) do
    if source[question] and (not asked or asked[id]) then
      by_project = by_project or group_by_project(loaded)
      local own = by_project[id] or {}
      answers = tables.merge(answers, self.report:attempt(source[question], source, own, self.report, ...))
    end
  end
  return answers
end

---@param loaded vlroute.RoutedModel[]
---@return vlroute.RoutedModel[] # with the tables that the warehouse shows, where their owner's state leaves doubt
function Projects:confirm_tables(loaded)
  local confirmed = self:ask_owners("confirm_tables", loaded)
  return not next(confirmed) and loaded
    or tables.map(loaded, function(model)
      return models.extend(model, { table = confirmed[model.id] })
    end)
end

return Projects
