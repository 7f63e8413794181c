-- Makes models of one MODEL block or @model decorator: one, or one for each blueprint.
local Bodies = require("vlroute.owners.files.body")
local config_variables = require("vlroute.config.variables")
local header = require("vlroute.owners.files.header")
local limits = require("vlroute.base.limits")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local special_variables = require("vlroute.owners.files.special_variables")
local sql = require("vlroute.owners.files.sql")
local tables = require("vlroute.base.tables")
local terms = require("vlroute.formats.terms")
local variables = require("vlroute.owners.files.variables")

---What the hook `expand` is asked about.
---@class vlroute.Template
---@field path string
---@field project string
---@field name string? # as written, variables and all
---@field properties table<string, string> # all of them, as written
---@field blueprints vlroute.Term?

local GATEWAY_ONLY = { gateway = true }

---@class vlroute.ModelMaker
---@field project vlroute.Project
---@field bodies vlroute.Bodies
---@field scopes table<string, vlroute.ModelVariables> # by gateway
---@field defaults {kind: string?, owner: string?, enabled: string?}
local Maker = {}
Maker.__index = Maker

---@param project vlroute.Project
---@param inputs vlroute.Inputs
---@return vlroute.ModelMaker
function Maker.new(project, inputs)
  local defaults = project.defaults
  local kind, enabled = defaults:get("kind", "name") or defaults:get("kind"), defaults:get("enabled")
  return setmetatable({
    project = project,
    bodies = Bodies.new(project.path, inputs),
    scopes = {},
    defaults = { kind = kind and kind.text, owner = defaults:plain("owner"), enabled = enabled and enabled.text },
  }, Maker)
end

---@param gateway string
---@param blueprint table<string, any>?
---@return vlroute.ModelVariables
function Maker:scope(gateway, blueprint)
  if not self.scopes[gateway] then
    local values, special = config_variables.of_gateway(self.project.settings, gateway)
    self.scopes[gateway] = { values = values, special = special }
  end
  local scope = self.scopes[gateway]
  if not blueprint then
    return scope
  end
  local special = tables.merge(scope.special)
  for name in pairs(blueprint) do
    special[name] = nil
  end
  return { values = tables.merge(scope.values, blueprint), special = special }
end

---@param file vlroute.ModelFile
---@param properties table<string, string>
---@param blueprint table<string, any>?
---@return vlroute.Model
function Maker:draft(file, properties, blueprint)
  local dialect = properties.dialect and header.dialect(file, properties.dialect) or file.dialect
  local catalog, schema, name = header.name(file, properties.name, dialect, self.project)
  -- SQLMesh gives model_defaults.kind to Python models only.
  local default_kind = file.default_kind and (self.defaults.kind or file.default_kind) or "VIEW"
  local description = properties.description and terms.scalar(properties.description, dialect)
  return {
    catalog = catalog,
    schema = schema,
    name = name,
    kind = header.kind(file, properties.kind or default_kind),
    path = file.path,
    file = file.file,
    line = file.lines.name or file.line or 1,
    gateway = properties.gateway and terms.scalar(properties.gateway, dialect),
    gateway_line = file.lines.gateway,
    dialect = dialect.name,
    owner = properties.owner and terms.scalar(properties.owner, dialect) or self.defaults.owner,
    description = description,
    comment = not description and file.preamble and sql.comment(file) or nil,
    tags = properties.tags and header.tags(properties.tags, dialect) or models.NONE,
    meta = models.NONE,
    variables = blueprint,
    project = self.project.name,
  } --[[@as table]]
end

---@param file vlroute.ModelFile
---@param written string?
---@param scope vlroute.ModelVariables
---@return boolean
function Maker:is_enabled(file, written, scope)
  written = written or self.defaults.enabled
  if not written then
    return true
  end
  special_variables.check_properties(file, { enabled = written }, scope)
  return header.is_enabled(file, (variables.render_property(written, file.dialect, scope.values)))
end

---A name may hold its gateway's variables, yet choosing the gateway takes a model. So the hook gets
---a draft that has the selected gateway's variables, and leaves out what those cannot fill in.
---@param file vlroute.ModelFile
---@param blueprint table<string, any>?
---@param router vlroute.Router
---@return vlroute.Model
function Maker:provisional(file, blueprint, router)
  local scope = self:scope(router.selected, blueprint)
  special_variables.check_properties(file, { gateway = file.properties.gateway }, scope)
  local properties = header.render(file, special_variables.plain_values(scope), GATEWAY_ONLY)
  if properties.name and not header.parse_name(properties.name, file.dialect) then
    properties.name = "_"
  end
  for _, key in ipairs({ "kind", "dialect" }) do
    if properties[key] and properties[key]:find("^@") then
      properties[key] = nil
    end
  end
  return self:draft(file, properties, blueprint)
end

---@param file vlroute.ModelFile
---@param blueprint table<string, any>?
---@param router vlroute.Router
function Maker:make(file, blueprint, router)
  local properties = file.properties
  local is_variable = file.block_has_variables
  local model = is_variable and self:provisional(file, blueprint, router) or self:draft(file, properties, blueprint)
  local gateway = router:choose_gateway(model)
  local scope = self:scope(gateway, blueprint)
  if not self:is_enabled(file, properties.enabled, scope) then
    return
  elseif is_variable then
    special_variables.check_properties(file, properties, scope)
    properties = header.render(file, scope.values)
    model = tables.merge(self:draft(file, properties, blueprint), { gateway = gateway, decisions = model.decisions })
  end
  self.bodies:describe(model, file, properties, scope.values)
  if file.has_variables then
    special_variables.check_query(model, file, scope)
  end
  router:add(model)
end

---@param file vlroute.ModelFile
---@param router vlroute.Router
---@return table<string, any>[]? # nil for a model without blueprints
function Maker:expand(file, router)
  local written = file.properties.blueprints
  if not written and not router.expands_all then
    return nil
  end
  local template = {
    path = file.path,
    project = self.project.name,
    name = file.properties.name,
    properties = file.properties,
    blueprints = type(written) == "string" and terms.parse(written, file.dialect) or written,
  }
  local sets = router:expand(template)
  if not sets and written then
    terms.require_shallow(template.blueprints, header.origin(file, "blueprints"))
    header.fail_computed(file, "blueprints", "the list of blueprints")
  elseif sets and #sets > limits.blueprints then
    problems.raise({
      origin = header.origin(file, "blueprints"),
      message = ("this model has more than %d blueprints"):format(limits.blueprints),
      help = "split them between files",
    })
  end
  return sets
    and tables.map(sets, function(set)
      local blueprint = {}
      for name, value in pairs(set) do
        blueprint[name:lower()] = variables.settle(value, file.dialect)
      end
      return blueprint
    end)
end

---Gives the router each enabled model of the file.
---@param file vlroute.ModelFile
---@param router vlroute.Router
function Maker:add(file, router)
  header.check(file)
  local blueprints = self:expand(file, router)
  if not blueprints then
    return self:make(file, nil, router)
  end
  for _, blueprint in ipairs(blueprints) do
    self:make(file, blueprint, router)
  end
end

---@param model vlroute.Model
---@param file vlroute.ModelFile
---@return vlroute.Definition
function Maker:definition(model, file)
  local scope = self:scope(model.gateway, model.variables)
  local definition = self.bodies:definition(model, file, scope.values)
  definition.masked_query = definition.query and special_variables.masked_query(file, scope)
  return definition
end

return Maker
