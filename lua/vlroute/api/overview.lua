-- What a report shows: the routes, and the pending plan or why there is none. Names are text for people.
local Projects = require("vlroute.api.projects")
local audience = require("vlroute.api.audience")
local bundle = require("vlroute.native.bundle")
local changes = require("vlroute.api.changes")
local clock = require("vlroute.base.clock")
local details = require("vlroute.api.details")
local models = require("vlroute.model.models")
local plan_of = require("vlroute.api.plans").plan
local problems = require("vlroute.base.problems")
local published_of = require("vlroute.api.published")
local relations = require("vlroute.model.relations")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

---@class vlroute.Overview
---@field environment string
---@field version string
---@field made_at string
---@field models table[]
---@field plan {changes: vlroute.Change[], changed_models: integer, kept: table[], affected: vlroute.AffectedView[]}?
---@field plan_errors string[] # why there is no plan
---@field warnings string[]

---@param published vlroute.PublishedView
---@return table
local function view_of(published)
  local found, view = details.of_view(published), published.view
  local key = published.key ~= view_shapes.MAIN and published.key or nil
  return { key = key, name = relations.show(view), catalog = view.catalog or "", details = found[1] and found }
end

---@param model vlroute.ResolvedModel
---@param views vlroute.Views
---@return table
local function row_of(model, views)
  local description, view = model.description or model.comment, model.views[1]
  local stored_in = model.table or model.source
  return {
    name = relations.show({ schema = model.schema, name = model.name }),
    kind = model.kind,
    description = description and secrets.redact(description),
    owner = model.owner,
    tags = next(model.tags) and tables.keys(model.tags),
    file = problems.place(models.origin(model)),
    project = model.project,
    gateway = model.gateway,
    physical = stored_in and (stored_in.catalog or ""),
    published = view and (view.catalog or ""),
    table = model.table and relations.show(model.table),
    view = view and relations.show(view),
    views = tables.map(published_of(model, views), view_of),
  }
end

---@param plan vlroute.PlanResult
---@return table
local function pending(plan)
  return {
    changes = changes.of(changes.in_full(plan)),
    changed_models = plan.changed_models,
    kept = tables.map(plan.kept, function(kept)
      return {
        name = relations.show(kept.relation),
        to = kept.to and relations.show(kept.to),
        ["until"] = kept["until"],
      }
    end),
    affected = audience(plan),
  }
end

---Raises as `routes` does. What only stops a plan is part of the result.
---@param options vlroute.Options
---@return vlroute.Overview
return function(options)
  -- The routes and the plan each load the projects, and a report tells of a warning once.
  local report = problems.report()
  local function on_warning(problem)
    local before = #report.warnings
    report:warn(problem)
    if options.on_warning and #report.warnings > before then
      options.on_warning(problem)
    end
  end
  local own_options = tables.merge(options, { on_warning = on_warning })
  local projects = Projects.read(own_options)
  local loaded, views = projects:resolve()
  projects.report:raise()
  local plan
  if options.from_files then
    report:add({
      message = "--from-files reads no state, and the files alone do not say which tables there are",
      help = "leave out --from-files to see the plan",
    })
  else
    plan = report:attempt(plan_of, own_options)
  end
  return {
    environment = options.environment,
    version = bundle.version,
    made_at = clock.format(clock.now(options.env)),
    models = tables.map(loaded, function(model)
      return row_of(model, views)
    end),
    plan = plan and pending(plan),
    plan_errors = tables.map(report.errors, problems.format),
    warnings = tables.map(report.warnings, problems.format),
  }
end
