-- The part of the API that tries each connection. Only with `write` does it change a warehouse, and then not for good.
local Contexts = require("vlroute.routing.contexts")
local Projects = require("vlroute.api.projects")
local Recorder = require("vlroute.routing.recorder")
local Store = require("vlroute.store")
local Views = require("vlroute.routing.views")
local Warehouse = require("vlroute.engines.warehouse")
local engines = require("vlroute.engines")
local gateways = require("vlroute.config.gateways")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local rights = require("vlroute.engines.rights")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local format = require("vlroute.state.format") --[[@as vlroute.Format]]

local api = {}

---@class vlroute.Diagnosis
---@field subject "models"|"connection"|"catalog"|"store"|"write"
---@field step string? # of a trial, if the subject is "write"
---@field gateway string?
---@field catalog string?
---@field status "ok"|"warning"|"error"|"skipped"
---@field detail string
---@field privilege string? # the one that a step lacked
---@field problems vlroute.Problem[]?

---A catalog that a gateway must see, by one model that needs it.
---@class vlroute.Need
---@field model vlroute.ResolvedModel
---@field relation vlroute.Relation
---@field is_written boolean # by an apply, which might therefore make it

---@param about table # the first fields of the diagnosis
---@param examine fun(): string # gives the detail, or raises
---@return vlroute.Diagnosis
local function diagnose(about, examine)
  local detail, first, all = problems.try(examine)
  return tables.merge(
    about,
    { status = first and "error" or "ok", detail = first and first.message or detail, problems = all }
  )
end

---@param loaded vlroute.ResolvedModel[]
---@param views vlroute.Views
---@return table<string, table<string, vlroute.Need>> # by gateway, then catalog
local function find_needs(loaded, views)
  local needs = {}
  local function need(gateway, model, relation, is_written)
    local catalog = relation.catalog or model.default_catalog or ""
    needs[gateway] = needs[gateway] or {}
    if not needs[gateway][catalog] or not is_written then
      needs[gateway][catalog] = { model = model, relation = relation, is_written = is_written }
    end
  end
  for _, model in ipairs(loaded) do
    local is_built = models.is_own(model)
    if model.table and is_built then
      need(model.gateway, model, model.table, true)
    end
    for _, view in ipairs(model.views) do
      if not views:is_owners(model, view) then
        need(model.publisher, model, model.source or model.table, is_built)
        need(model.publisher, model, view, true)
      end
    end
  end
  return needs
end

---@param engine vlroute.Engine
---@param need vlroute.Need
---@param recorder vlroute.Recorder
---@return string
local function examine_catalog(engine, need, recorder)
  local model, gateway = need.model, engine.gateway.name
  local is_view = need.is_written and need.relation ~= model.table
  local beside = is_view and recorder:locate(model, assert(model.source or model.table), model.gateway) or nil
  local object = recorder:locate(model, need.relation, gateway, beside)
  local listing, fault = problems.try(engine.list, engine, object, { object.schema }, not need.is_written)
  if fault then
    local privilege = rights.missing(engine, "list", object, fault.message)
    problems.raise(tables.merge(fault, { help = privilege and "the connection needs " .. privilege }))
  elseif listing then
    return "found"
  end
  local suffix = "__" .. recorder.views.environment
  local has_suffix = (object.catalog or ""):lower():sub(-#suffix) == suffix
  local is_for_development = is_view and has_suffix and object.catalog ~= model.route
  local reason = "its tables' owner has not made it, or this connection may not see it" ---@type string?
  if need.is_written then
    reason = engine:cannot_create(engines.container(engine, object, false), is_for_development)
  end
  if reason then
    problems.raise({
      origin = engine.gateway.origin,
      message = ("gateway %q has no catalog %s: %s"):format(gateway, object.catalog, reason),
      help = "create the catalog and let this connection use it, or choose another",
    })
  end
  return "an apply will make it"
end

---@param gateway vlroute.Gateway
---@param needs table<string, vlroute.Need>
---@param recorder vlroute.Recorder
---@return vlroute.Diagnosis[]
local function examine_gateway(gateway, needs, recorder)
  local warehouse <close> = Warehouse.open(recorder.config, problems.report())
  local engine ---@type vlroute.Engine?
  local found = {
    diagnose({ subject = "connection", gateway = gateway.name }, function()
      gateways.require_usable(gateway)
      engine = warehouse:use(engines.of(gateway))
      engine:query("SELECT 1")
      return engine.connection
    end),
  }
  for catalog, need in tables.sorted(found[1].status == "ok" and needs or {}) do
    local about = { subject = "catalog", gateway = gateway.name, catalog = catalog ~= "" and catalog or nil }
    found[#found + 1] = diagnose(about, function()
      return examine_catalog(assert(engine), need, recorder)
    end)
  end
  return found
end

---@param diagnosis vlroute.Diagnosis # of a gateway that no model needs, such as another environment's dbt target
local function excuse(diagnosis)
  if diagnosis.status == "error" then
    diagnosis.status, diagnosis.detail = "warning", diagnosis.detail .. " (no model needs it)"
    for _, problem in ipairs(diagnosis.problems) do
      problem.severity = "warning"
    end
  end
end

---@param options vlroute.Options
---@param config vlroute.Config
---@return string
local function examine_store(options, config)
  local store <close> = Store.open(options, config)
  local shared = config.state
  return ("%s, with %s"):format(
    shared and "shared at " .. shared.place or store.folder,
    wording.count(#store:scan(format.ENVIRONMENTS), "environment")
  )
end

---@param options vlroute.Options
---@return {environment: string, checks: vlroute.Diagnosis[]}
function api.doctor(options)
  local needs, config, report = {}, Projects.read_config(options)
  local loaded, views
  local checks = tables.list({
    diagnose({ subject = "models" }, function()
      loaded, views = Projects.open(options, config, report):resolve()
      needs = find_needs(loaded, views)
      report:raise()
      return wording.count(#loaded, "model")
    end),
  })
  local recorder = Recorder.new(config, Views.new(Contexts.new(config, {}, {}), options.environment), report)
  for name, gateway in tables.sorted(config.gateways) do
    local found = examine_gateway(gateway, needs[name] or {}, recorder)
    if checks[1].status == "ok" and not needs[name] and name ~= config.selected.value then
      excuse(found[1])
    end
    tables.extend(checks, found)
  end
  checks[#checks + 1] = diagnose({ subject = "store" }, function()
    return examine_store(options, config)
  end)
  if options.write then
    tables.extend(checks, require("vlroute.api.trials")(options, config, checks, loaded, views))
  end
  return { environment = options.environment, checks = checks }
end

return api
