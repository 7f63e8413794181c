-- The warehouses behind a config's gateways, for the length of one command: what they hold, and running steps on them.
local engines = require("vlroute.engines")
local marks = require("vlroute.model.marks")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local secrets = require("vlroute.base.secrets")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

---One catalog, as it was when it was last surveyed.
---@class vlroute.Survey
---@field exists boolean
---@field fault vlroute.Problem? # why it could not be listed
---@field schemas table<string, true> # as the engine compares names
---@field objects table<string, vlroute.Listed> # by key
---@field wanted vlroute.Object[]? # those that are sure to have their columns listed; all if nil
---@field compare vlroute.Case

---What changing a warehouse takes.
---@class vlroute.Writing
---@field on_progress fun(phase: string, done: integer, total: integer)?
---@field sharing vlroute.Sharing? # its server holds this run's lock on a shared store, which can be lost

---@class vlroute.Warehouse
---@field config vlroute.Config
---@field private report vlroute.Report
---@field private writing vlroute.Writing?
---@field private used table<vlroute.Engine, true>
---@field private surveys table<string, table<string, vlroute.Survey>> # by site, then catalog
local Warehouse = {}
Warehouse.__index = Warehouse

---@param config vlroute.Config
---@param report vlroute.Report # is told of steps that fail
---@param writing vlroute.Writing? # without it the warehouses are only read
---@return vlroute.Warehouse
function Warehouse.open(config, report, writing)
  return setmetatable({ config = config, report = report, writing = writing, used = {}, surveys = {} }, Warehouse)
end

function Warehouse:close()
  system.catch_interrupts(false)
  for engine in pairs(self.used) do
    engine:close()
  end
  self.used = {}
end
Warehouse.__close = Warehouse.close

---Readies an engine to connect, and closes it at the end.
---@param engine vlroute.Engine
---@return vlroute.Engine
function Warehouse:use(engine)
  if not self.used[engine] then
    self.used[engine] = true
    engine.env, engine.is_read_only = self.config.env, not self.writing
  end
  return engine
end

---@param object vlroute.Object
---@return vlroute.Engine
function Warehouse:engine(object)
  local engine, reason = engines.reach(self.config, object)
  if not engine then
    return problems.raise({ message = assert(reason), help = "use a config that has the gateway as it was" })
  end
  return self:use(engine)
end

---What is to be listed of one catalog.
---@class vlroute.Inquiry
---@field object vlroute.Object # in it; one that can be reached, if any can
---@field schemas table<string, true>? # all of them if nil
---@field objects vlroute.Object[]? # those whose columns matter; all if nil
---@field is_brief boolean? # only names and columns matter

---@param request vlroute.ListingRequest # that has been answered
---@return vlroute.Survey
local function survey_of(request)
  local listing, compare = request.listing, request.engine and request.engine.facts.compare or "keep"
  local survey = { exists = listing ~= nil, fault = request.fault, schemas = {}, objects = {}, compare = compare }
  survey.wanted = request.objects
  for _, schema in ipairs(listing and listing.schemas or {}) do
    survey.schemas[resolver.fold(schema, compare)] = true
  end
  for _, listed in ipairs(listing and listing.objects or {}) do
    survey.objects[resolver.key(nil, listed.schema, listed.name, compare)] = listed
  end
  return survey
end

---Has each engine list all of its catalogs at once.
---@param inquiries vlroute.Inquiry[]
---@return vlroute.ListingRequest[]
function Warehouse:ask(inquiries)
  local requests = tables.map(inquiries, function(inquiry)
    local request = { catalog = inquiry.object, objects = inquiry.objects, is_brief = inquiry.is_brief }
    request.schemas = inquiry.schemas and tables.keys(inquiry.schemas)
    request.engine, request.fault = problems.try(self.engine, self, inquiry.object)
    return request
  end)
  local by_engine = tables.group(requests, function(request)
    local engine = request.engine
    return engine and (engine.lists_for_all_gateways and engine.list_catalogs or engine) or false
  end)
  for _, group in ipairs(by_engine) do
    local engine = group[1].engine
    if engine then
      local _, fault = problems.try(engine.list_catalogs, engine, group)
      for _, request in ipairs(fault and group or {}) do
        request.listing, request.fault = nil, fault
      end
    end
  end
  return requests
end

---@param inquiry vlroute.Inquiry
---@return vlroute.Survey # which `find` does not see
function Warehouse:list(inquiry)
  local survey = survey_of(self:ask({ inquiry })[1])
  return survey.fault and problems.raise(survey.fault) or survey
end

---@param objects vlroute.Object[]
---@param sources vlroute.Object[]
---@return vlroute.Inquiry[] # one for each catalog
function Warehouse:inquiries(objects, sources)
  local inquiries, by_site = {}, {}
  for i, object in ipairs(tables.join(objects, sources)) do
    by_site[object.site] = by_site[object.site] or {}
    local inquiry = by_site[object.site][object.catalog or ""]
    if not inquiry then
      inquiry = { object = object, schemas = {}, objects = {}, is_brief = i > #objects }
      table.insert(inquiries, inquiry)
      by_site[object.site][object.catalog or ""] = inquiry
    elseif object.gateway ~= inquiry.object.gateway and not engines.reach(self.config, inquiry.object) then
      inquiry.object = object
    end
    if object.schema then
      inquiry.schemas[object.schema] = true
    end
    if object.name then
      table.insert(inquiry.objects, object)
    end
  end
  return inquiries
end

---What an earlier survey was asked for keeps its columns, as long as its schema is listed.
---@param inquiries vlroute.Inquiry[]
function Warehouse:inquire(inquiries)
  for _, inquiry in ipairs(inquiries) do
    local earlier = (self.surveys[inquiry.object.site] or {})[inquiry.object.catalog or ""]
    if earlier and inquiry.objects then
      inquiry.objects = earlier.wanted and tables.join(earlier.wanted, inquiry.objects)
    end
  end
  for _, request in ipairs(self:ask(inquiries)) do
    local object = request.catalog
    self.surveys[object.site] = self.surveys[object.site] or {}
    self.surveys[object.site][object.catalog or ""] = survey_of(request)
  end
end

---Lists afresh, with one request for each catalog, the schemas that hold these objects.
---@param objects vlroute.Object[]
---@param sources vlroute.Object[]? # more objects, of which only the names and columns matter
function Warehouse:survey(objects, sources)
  self:inquire(self:inquiries(objects, sources or {}))
end

---Lists afresh all of the catalogs that hold these objects.
---@param objects vlroute.Object[]
function Warehouse:survey_catalogs(objects)
  self:inquire(tables.map(self:inquiries(objects, {}), function(inquiry)
    return { object = inquiry.object }
  end))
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

---@param objects vlroute.Object[] # that have been surveyed
---@return vlroute.Object[][] # without repeats, for one request each
function Warehouse:by_catalog(objects)
  return tables.group(tables.values(tables.by_id(objects)), function(object)
    return self:catalog(object)
  end)
end

---Has an engine add to what it listed of those objects that are there.
---@param method "add_columns"|"add_protections"
---@param objects vlroute.Object[]
---@param ... any
function Warehouse:add(method, objects, ...)
  for _, group in ipairs(self:by_catalog(objects)) do
    local found = tables.map(group, function(object)
      local listed = self:find(object)
      return listed and { object = object, listed = listed }
    end)
    if found[1] then
      local engine = self:engine(found[1].object)
      engine[method](engine, found, ...)
    end
  end
end

---@param objects vlroute.Object[]
---@param are_all_needed boolean # if not, only of what has a column with a comment
function Warehouse:add_columns(objects, are_all_needed)
  local lacking = tables.filter(objects, function(object)
    return not (self:find(object) or {}).columns
  end)
  self:add("add_columns", lacking, are_all_needed)
end

---@param objects vlroute.Object[] # views, schemas and catalogs, in catalogs that have been surveyed
---@return table<string, vlroute.Grant[]> # by id; nothing where a catalog has no grants
---@return table<string, string> owners # by a view's id, where that is known
function Warehouse:list_grants(objects)
  local all, all_owners = {}, {}
  for _, group in ipairs(self:by_catalog(objects)) do
    local exists = self:catalog(group[1]).exists
    local there = tables.filter(exists and group or {}, function(object)
      return not object.schema
        or (object.name and (self:find(object) or {}).type == "view" or not object.name and self:has_schema(object))
    end)
    local listed, owners = {}, nil ---@type table?, table?
    if exists then
      listed, owners = self:engine(group[1]):list_grants(there, group[1].catalog)
    end
    for _, object in ipairs(listed and group or {}) do
      all[object.id] = listed and listed[object.id] or {}
      all_owners[object.id] = owners and owners[object.id]
    end
  end
  return all, all_owners
end

---Counts steps for the progress bar, across the several runs of one phase.
---@param name string
---@param total integer
---@return fun()
function Warehouse:phase(name, total)
  local tell, done = self.writing and self.writing.on_progress, 0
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
  local _, fault = problems.try(function()
    self:engine(steps[1].object):run(steps, proceed)
  end)
  local has_failures = false
  for _, step in ipairs(steps) do
    local reason = step.error or (not step.done and fault and fault.message)
    if reason then
      step.error, has_failures = secrets.redact(reason), true
    end
  end
  return has_failures
end

---Lets each kind of engine that can do so work for several gateways at once.
---@param by_gateway vlroute.Step[][]
---@param proceed fun(step: vlroute.Step): boolean
function Warehouse:run_side_by_side(by_gateway, proceed)
  local batches = tables.map(by_gateway, function(steps)
    local engine = engines.reach(self.config, steps[1].object)
    return engine and engine.run_side_by_side and { engine = self:use(engine), steps = steps } or nil
  end) --[[@as vlroute.Batch[] ]]
  local by_kind = tables.group(batches, function(batch)
    return batch.engine.run_side_by_side
  end)
  for _, group in ipairs(by_kind) do
    problems.try(group[1].engine.run_side_by_side, group, proceed) -- a fault comes again with the steps that are left
  end
end

---Runs steps that do not depend on each other, and sets `done` or `error` on each that was started.
---@param steps vlroute.Step[]
---@param advance fun()?
---@param stop_at_error boolean?
function Warehouse:run(steps, advance, stop_at_error)
  local sharing, has_failures = steps[1] and assert(self.writing).sharing, false
  local server, counted = sharing and sharing.server, {}
  ---@return boolean
  local function may_go_on()
    return not (stop_at_error and has_failures) and not system.interrupted() and (not server or server:holds_lock())
  end
  ---@param step vlroute.Step
  local function proceed(step)
    if advance and not counted[step] then
      advance()
    end
    counted[step], has_failures = true, has_failures or step.error ~= nil
    return may_go_on()
  end
  local by_gateway = tables.group(steps, function(step)
    return step.object.gateway .. "\0" .. step.object.connection
  end)
  if not stop_at_error and may_go_on() then
    self:run_side_by_side(by_gateway, proceed)
  end
  for _, group in ipairs(by_gateway) do
    local left = tables.filter(group, function(step)
      return not step.done
    end)
    if left[1] and may_go_on() then
      has_failures = self:run_on_gateway(left, proceed) or has_failures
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
  local function cause_of(step)
    return step.error
  end
  for _, group in ipairs(tables.group(tables.filter(steps, cause_of), cause_of)) do
    local problem = describe(group[1])
    problem.message = problem.message .. (#group > 1 and (", nor %d more"):format(#group - 1) or "")
    problem.notes = { group[1].error }
    self.report:add(problem)
  end
end

---Adds an error if Ctrl-C has been pressed.
---@param command string
---@return boolean
function Warehouse:is_interrupted(command)
  if system.interrupted() then
    self.report:add({ message = "interrupted", help = ("run `vlroute %s` again to finish"):format(command) })
  end
  return system.interrupted()
end

return Warehouse
