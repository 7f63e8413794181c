-- Names each model's views in one environment.
local decision = require("vlroute.routing.decisions")
local dialects = require("vlroute.model.dialects")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local relations = require("vlroute.model.relations")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")
local view_shapes = require("vlroute.model.view_shapes")

---What models of one project, gateway and publisher have in common.
---@class vlroute.ViewGroup
---@field ctx vlroute.EnvironmentContext
---@field publishing vlroute.PublishingContext
---@field policies vlroute.Policies
---@field decide function
---@field dialect vlroute.Dialect # of the engine that publishes
---@field compare vlroute.Case
---@field rules table<string, vlroute.SuffixRule> # by suffix target
---@field checks vlroute.Hook[]?
---@field statements (vlroute.Hook|false)?
---@field grants vlroute.Hook?

---@class vlroute.Views
---@field environment string
---@field private contexts vlroute.Contexts
---@field private projects table<string, vlroute.Project> # by id
---@field private groups table<string, table<string, vlroute.ViewGroup>>
---@field private naming vlroute.Naming
---@field private drafts vlroute.ViewName[]
---@field private rules vlroute.SuffixRule[] # one for each draft
local Views = {}
Views.__index = Views

---@param syntax vlroute.Syntax?
---@return table<string, vlroute.SuffixRule> # by suffix target
local function suffix_rules(syntax)
  local rules = { none = { syntax = syntax } }
  for target, part in pairs(models.SUFFIXED_PARTS) do
    rules[target] = { suffixed = part, syntax = syntax }
  end
  return rules
end

local AS_WRITTEN = suffix_rules()

local NOT_STORED =
  tables.by_word({ ["its project is not loaded, and the store does not keep that"] = "columns access grants group" })

---@param contexts vlroute.Contexts
---@param environment string
---@return vlroute.Views
function Views.new(contexts, environment)
  local projects = {}
  for _, project in ipairs(contexts.config.projects) do
    projects[project.id] = projects[project.id] or project
  end
  return setmetatable({
    environment = environment,
    contexts = contexts,
    projects = projects,
    groups = {},
    naming = { suffix_target = contexts.config.suffix_target },
  }, Views)
end

---@param model vlroute.ResolvedModel
---@return vlroute.ViewGroup
function Views:make_group(model)
  local config = self.contexts.config
  local project = not model.stored and self.projects[model.project_id] or nil
  local facts = (config.gateways[model.publisher] or {}).facts or (config.gateways[model.gateway] or {}).facts
  local dialect = dialects.get(config.projects[1].dialect)
  dialect = dialects.for_environment(facts and facts.dialect or dialect.name, dialect)
  local ctx = self.contexts:route(project, model) --[[@as table]]
  ctx.publisher = ctx.gateways[model.publisher] or { name = model.publisher }
  ctx.environment = {
    name = self.environment,
    is_prod = self.environment == "prod",
    catalog_mapping = self.contexts.folded(config.catalog_mapping, dialect),
  }
  local policies = self.contexts.policies[project or "stored"]
  return {
    ctx = ctx,
    publishing = self.contexts:publishing(ctx, model),
    policies = policies,
    decide = decision(policies, "environment_catalog"),
    dialect = dialect,
    rules = suffix_rules(dialect.syntax),
    compare = facts and facts.compare or "keep",
  }
end

---@param model vlroute.ResolvedModel
---@return vlroute.ViewGroup
function Views:group(model)
  local key = model.stored and model.publisher .. "\0" or model.project_id
  local by_gateway = self.groups[key] or {}
  local group = by_gateway[model.gateway]
  if not group then
    group = self:make_group(model)
    self.groups[key], by_gateway[model.gateway] = by_gateway, group
  end
  return group
end

---@param model vlroute.ResolvedModel
---@param group vlroute.ViewGroup
---@param notes table # gets the reasons, for `explain`
---@return string?
local function catalog_of(model, group, notes)
  local ctx, naming = group.ctx, model.naming
  if naming and naming.suffix_target ~= "none" and naming.suffix_target ~= "route" then
    local mapping = naming.catalog and { value = naming.catalog }
    ctx = tables.merge(ctx, { environment = tables.merge(ctx.environment) })
    ctx.environment.catalog_mapping = mapping
  end
  local catalog, mapping = group.decide(model, ctx, notes), ctx.environment.catalog_mapping
  if catalog == model.route or catalog == model.catalog or (mapping and catalog == mapping.value) then
    return catalog
  end
  return dialects.fold(group.dialect, catalog)
end

---Asks for a view's catalog. The resolver completes its name later, together with all the others.
---@param model vlroute.ResolvedModel
---@param chosen vlroute.ChosenView
---@return vlroute.ViewName
function Views:draft(model, chosen)
  local group, naming = self:group(model), model.naming or self.naming
  local subject = model.stored and unknown.guard(tables.merge(model.stored, model, { unknown = NOT_STORED })) or model
  subject = chosen.catalog and models.extend(subject, { route = chosen.catalog }) or subject
  local catalog = catalog_of(subject, group, chosen == (model.chosen_views or models.USUAL_VIEWS)[1] and model or {})
  local view = { catalog = catalog, schema = chosen.schema or model.schema, name = chosen.name or model.name }
  view.key, view.shape = chosen.key, chosen.shape
  local target = self.environment ~= "prod" and naming.suffix_target or "none"
  if target == "route" then
    target = view.catalog and view.catalog ~= model.catalog and "catalog" or "none"
  end
  if target == "none" and chosen.schema and self.environment ~= "prod" then -- dbt's own schemas differ, but not this one
    target = self.naming.suffix_target == "table" and "table" or "schema"
  end
  local rules, count = naming.keep_case and AS_WRITTEN or group.rules, #self.drafts + 1
  self.drafts[count], self.rules[count] = view, rules[target]
  return view
end

---@param model vlroute.ResolvedModel # gets its views
function Views:add(model)
  local views = {}
  for i, chosen in ipairs(model.chosen_views or models.USUAL_VIEWS) do
    views[i] = self:draft(model, chosen)
  end
  model.aliases = model.aliases
    and tables.map(model.aliases, function(alias)
      local row = models.extend(alias.row, { data_hash = model.data_hash })
      for _, chosen in ipairs(row.chosen_views or models.USUAL_VIEWS) do
        table.insert(views, self:draft(row, chosen))
        views[#views].row = row
      end
      return { row = row }
    end)
  model.views = views
end

---A policy must not believe that it hides what the owner's own view shows under that very name.
---@param model vlroute.ResolvedModel
---@param view vlroute.ViewName
---@param chosen vlroute.ChosenView
function Views:refuse_owners_name(model, view, chosen)
  local is_mapped_there = self.environment ~= "prod" and (chosen.catalog or model.route) ~= model.catalog
  if view_shapes.hides(view.shape) and not model.stored and not is_mapped_there and self:is_owners(model, view) then
    problems.raise({
      origin = models.origin(model),
      message = ("a policy shapes the view %s, but that name is %s's own"):format(relations.show(view), model.built_by),
      help = "give the model's gateway a virtual_layer_catalog, or the view another `schema` or `name`",
    })
  end
end

---Where a mapping has given several of a model's views one name, only the first stays.
---@param model vlroute.ResolvedModel
function Views:review(model)
  local seen, compare = {}, self:group(model).compare
  for i, chosen in ipairs(model.chosen_views) do
    self:refuse_owners_name(model, model.views[i], chosen)
  end
  model.views = tables.filter(model.views, function(view)
    local key = relations.key(view, compare)
    seen[key] = seen[key] or view
    return view.row or seen[key] == view
  end)
end

---Gives each of these models its views, unless it is of a kind that has none.
---@param all vlroute.ResolvedModel[]
---@param report vlroute.Report
function Views:name(all, report)
  self.drafts, self.rules = {}, {}
  for _, model in ipairs(all) do
    if models.is_routed(model) then
      report:attempt(self.add, self, model)
    end
  end
  resolver.name_views(self.drafts, self.rules, self.environment)
  for _, model in ipairs(all) do
    if model.chosen_views and model.views[1] then
      report:attempt(self.review, self, model)
    end
  end
end

---Is this name the owner's own view or table, so that there is nothing to publish?
---@param model vlroute.ResolvedModel
---@param view vlroute.Relation
---@return boolean
function Views:is_owners(model, view)
  if models.is_own(model) then
    return false
  end
  local compare = self:group(model).compare
  local key = relations.key(models.spelled(model, view), compare)
  for _, own in pairs({ table = model.table, view = model.own_view }) do
    if key == relations.key(models.spelled(model, own), compare) then
      return true
    end
  end
  return false
end

return Views
