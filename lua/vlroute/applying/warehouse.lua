-- The warehouses behind a config's gateways, for the length of one command: what they hold, and running steps on them.
local engines = require("vlroute.engines")
local marks = require("vlroute.applying.marks")
local problems = require("vlroute.problems")
local resolver = require("vlroute.native.resolver")
local secrets = require("vlroute.secrets")
local system = require("vlroute.native.system")
local tables = require("vlroute.tables")

---One catalog, as it was when it was last surveyed.
---@class vlroute.Survey
---@field exists boolean
---@field fault vlroute.Problem? # why it could not be listed
---@field schemas table<string, true> # as the engine compares names
---@field objects table<string, vlroute.Listed> # by key
---@field compare vlroute.Case

---@class vlroute.Warehouse
---@field private workspace vlroute.Workspace
---@field private is_read_only boolean
---@field private used table<vlroute.Engine, true>
---@field private surveys table<string, table<string, vlroute.Survey>> # by site, then catalog
local Warehouse = {}
Warehouse.__index = Warehouse

---@param workspace vlroute.Workspace
---@param mode "read"|"write"
---@return vlroute.Warehouse
function Warehouse.open(workspace, mode)
  return setmetatable({ workspace = workspace, is_read_only = mode == "read", used = {}, surveys = {} }, Warehouse)
end

function Warehouse:close()
  system.catch_interrupts(false)
  for engine in pairs(self.used) do
    engine:close()
  end
  self.used = {}
end
Warehouse.__close = Warehouse.close

---@param object vlroute.Object
---@return vlroute.Engine
function Warehouse:engine(object)
  local engine, reason = engines.reach(self.workspace.config, object)
  if not engine then
    return problems.raise({
      message = reason --[[@as string]],
      help = "use a config that has the gateway as it was",
    })
  elseif not self.used[engine] then
    self.used[engine] = true
    engine.env, engine.is_read_only = self.workspace.config.env, self.is_read_only
  end
  return engine
end

---@param object vlroute.Object
---@param schemas string[]?
---@return vlroute.Survey
function Warehouse:list(object, schemas)
  local engine = self:engine(object)
  local listing, compare = engine:list(object, schemas), engine.facts.compare
  local survey = { exists = listing ~= nil, schemas = {}, objects = {}, compare = compare }
  for _, schema in ipairs(listing and listing.schemas or {}) do
    survey.schemas[resolver.fold(schema, compare)] = true
  end
  for _, listed in ipairs(listing and listing.objects or {}) do
    survey.objects[resolver.key(nil, listed.schema, listed.name, compare)] = listed
  end
  return survey
end

---@param objects vlroute.Object[]
---@return {object: vlroute.Object, schemas: table<string, true>}[] # for each catalog, an object that can be reached if any can
function Warehouse:catalogs_of(objects)
  local catalogs, by_site, config = {}, {}, self.workspace.config
  for _, object in ipairs(objects) do
    by_site[object.site] = by_site[object.site] or {}
    local catalog = by_site[object.site][object.catalog or ""]
    if not catalog then
      catalog = { object = object, schemas = {} }
      table.insert(catalogs, catalog)
      by_site[object.site][object.catalog or ""] = catalog
    elseif object.gateway ~= catalog.object.gateway and not engines.reach(config, catalog.object) then
      catalog.object = object
    end
    if object.schema then
      catalog.schemas[object.schema] = true
    end
  end
  return catalogs
end

---Lists afresh, with one request for each catalog, the schemas that hold these objects.
---@param objects vlroute.Object[]
---@param whole boolean? # list all of each catalog
function Warehouse:survey(objects, whole)
  local catalogs = self:catalogs_of(objects)
  for _, catalog in ipairs(catalogs) do
    problems.report():attempt(function() -- a fault here comes again when the catalog is listed
      self:engine(catalog.object):will_list(catalog.object)
    end)
  end
  for _, catalog in ipairs(catalogs) do
    local object, report = catalog.object, problems.report()
    local survey = report:attempt(self.list, self, object, not whole and tables.keys(catalog.schemas) or nil)
    self.surveys[object.site] = self.surveys[object.site] or {}
    self.surveys[object.site][object.catalog or ""] = survey
      or { exists = false, fault = report.errors[1], schemas = {}, objects = {}, compare = "keep" }
  end
end

---@param object vlroute.Object # one that has been surveyed
---@return vlroute.Survey
function Warehouse:catalog(object)
  return self.surveys[object.site][object.catalog or ""]
end

---@param object vlroute.Object # one that has been surveyed
---@return vlroute.Listed?
function Warehouse:find(object)
  local survey = self:catalog(object)
  local listed = survey.objects[resolver.key(nil, object.schema, object.name, survey.compare)]
  if listed and listed.comment and not listed.mark then
    listed.mark = marks.read(listed.comment)
  end
  return listed
end

---@param object vlroute.Object # one that has been surveyed
---@return boolean
function Warehouse:has_schema(object)
  local survey = self:catalog(object)
  return survey.schemas[resolver.fold(assert(object.schema), survey.compare)] or false
end

---Counts steps for the progress bar, across the several runs of one phase.
---@param name string
---@param total integer
---@return fun()
function Warehouse:phase(name, total)
  local tell, done = self.workspace.options.on_progress, 0
  return function()
    done = done + 1
    if tell then
      tell(name, done, total)
    end
  end
end

---A fault of the connection becomes the error of each step that it left undone.
---@param steps vlroute.Step[] # of one gateway
---@param proceed fun(step: vlroute.Step): boolean
---@return boolean has_failures
function Warehouse:run_on_gateway(steps, proceed)
  local report, has_failures = problems.report(), false
  report:attempt(function()
    self:engine(steps[1].object):run(steps, proceed)
  end)
  local fault = report.errors[1] and report.errors[1].message
  for _, step in ipairs(steps) do
    local reason = step.error or (not step.done and fault)
    if reason then
      step.error, has_failures = secrets.redact(reason), true
    end
  end
  return has_failures
end

---Runs steps that do not depend on each other, and sets `done` or `error` on each that was started.
---@param steps vlroute.Step[]
---@param advance fun()?
---@param stop_at_error boolean?
function Warehouse:run(steps, advance, stop_at_error)
  local server, has_failures = steps[1] and self.workspace.lock_server, false
  ---@return boolean
  local function may_go_on()
    return not (stop_at_error and has_failures) and not system.interrupted() and (not server or server:holds_lock())
  end
  ---@param step vlroute.Step
  local function proceed(step)
    if advance then
      advance()
    end
    has_failures = has_failures or step.error ~= nil
    return may_go_on()
  end
  local by_gateway = tables.group(steps, function(step)
    return step.object.gateway .. "\0" .. step.object.connection
  end)
  for _, group in ipairs(by_gateway) do
    if may_go_on() then
      has_failures = self:run_on_gateway(group, proceed) or has_failures
    end
  end
  if server and not server:holds_lock() then
    server:fail_lost()
  end
end

---Reports the steps that failed, those with the same cause together.
---@param steps vlroute.Step[]
---@param describe fun(step: vlroute.Step|vlroute.ActionStep): vlroute.Problem # the problem, but for its cause
function Warehouse:report_failures(steps, describe)
  local failed = tables.filter(steps, function(step)
    return step.error
  end)
  local by_cause = tables.group(failed, function(step)
    return step.error
  end)
  for _, group in ipairs(by_cause) do
    local problem = describe(group[1])
    problem.message = problem.message .. (#group > 1 and (", nor %d more"):format(#group - 1) or "")
    problem.notes = { group[1].error }
    self.workspace.report:add(problem)
  end
end

---Adds an error if Ctrl-C has been pressed.
---@param command string
---@return boolean
function Warehouse:is_interrupted(command)
  if system.interrupted() then
    self.workspace.report:add({ message = "interrupted", help = ("run `vlroute %s` again to finish"):format(command) })
  end
  return system.interrupted()
end

return Warehouse
