-- Makes models of one MODEL block or @model decorator: one, or one for each blueprint.
local Bodies = require("vlroute.owners.files.body")
local config_variables = require("vlroute.config.variables")
local dialects = require("vlroute.model.dialects")
local facts = require("vlroute.owners.files.facts")
local header = require("vlroute.owners.files.header")
local limits = require("vlroute.base.limits")
local models = require("vlroute.model.models")
local names = require("vlroute.owners.files.names")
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
-- The properties that a preview of the routes can do without.
local ROUTELESS = { "description", "stamp", "columns", "depends_on" }

---@class vlroute.Declarer
---@field project vlroute.Project
---@field bodies vlroute.Bodies
---@field scopes table<string, vlroute.ModelVariables> # by gateway
---@field defaults {kind: string?, owner: string?, enabled: string?, creatable_type: string?}
local Declarer = {}
Declarer.__index = Declarer

---@param project vlroute.Project
---@param inputs vlroute.Inputs
---@return vlroute.Declarer
function Declarer.new(project, inputs)
  local defaults = project.defaults
  local kind, enabled = defaults:get("kind", "name") or defaults:get("kind"), defaults:get("enabled")
  local creatable_type
  for key, node in (defaults:get("virtual_properties") or defaults):entries() do
    creatable_type = tostring(key):lower() == "creatable_type" and node.text or creatable_type
  end
  return setmetatable({
    project = project,
    bodies = Bodies.new(project.path, inputs),
    scopes = {},
    defaults = {
      kind = kind and kind.text,
      owner = defaults:plain("owner"),
      enabled = enabled and enabled.text,
      creatable_type = creatable_type,
    },
  }, Declarer)
end

---@param gateway string
---@param blueprint table<string, any>?
---@return vlroute.ModelVariables
function Declarer:scope(gateway, blueprint)
  if not self.scopes[gateway] then
    local values, special = config_variables.of_gateway(self.project.settings, gateway)
    self.scopes[gateway] = { values = values, special = special }
  end
  local scope = self.scopes[gateway]
  return blueprint and variables.with_blueprint(scope, blueprint) or scope
end

---@param file vlroute.ModelFile
---@param properties table<string, string>
---@param blueprint table<string, any>?
---@return vlroute.DeclaredModel
function Declarer:draft(file, properties, blueprint)
  local dialect = file.dialect
  if properties.dialect then
    dialect = dialects.within(header.dialect(file, properties.dialect), dialects.get(self.project.dialect))
  end
  local catalog, schema, name = header.name(file, properties.name, dialect, self.project)
  -- SQLMesh gives model_defaults.kind to Python models only.
  local default_kind = file.default_kind and (self.defaults.kind or file.default_kind) or "VIEW"
  local description = properties.description and terms.scalar(properties.description, dialect)
  local gateway = properties.gateway and terms.scalar(properties.gateway, dialect)
  return {
    catalog = catalog,
    schema = schema,
    name = name,
    kind = header.kind(file, properties.kind or default_kind),
    path = file.path,
    file = file.file,
    line = file.lines.name or file.line or 1,
    gateway = gateway ~= "" and gateway or nil,
    gateway_line = file.lines.gateway,
    dialect = dialect.name,
    owner = properties.owner and terms.scalar(properties.owner, dialect) or self.defaults.owner,
    description = description,
    comment = not description and file.preamble and sql.comment(file) or nil,
    tags = properties.tags and header.tags(properties.tags, dialect) or models.NONE,
    meta = models.NONE,
    columns = models.NONE,
    access = "protected",
    grants = models.NONE,
    variables = blueprint,
    project = self.project.name,
  } --[[@as table]]
end

---@param model vlroute.DeclaredModel # a draft
---@param file vlroute.ModelFile
---@param gateway string # whose variables it sees
---@return vlroute.DeclaredModel
function Declarer:with_facts(model, file, gateway)
  local default = self.defaults.creatable_type
  if facts.are_in(file, default) then
    facts.add(model, file, self:scope(gateway, model.variables), default, not self.project.owner.is_preview)
  end
  return model
end

---@param file vlroute.ModelFile
---@param written string?
---@param scope vlroute.ModelVariables
---@param report vlroute.Report
---@return boolean? # nil if it does not say
local function says_enabled(file, written, scope, report)
  if written then
    special_variables.check_properties(file, { enabled = written }, scope)
    return header.is_enabled(file, written, scope.values, report)
  end
end

---@param file vlroute.ModelFile
---@param gateway string
---@param scope vlroute.ModelVariables
---@param report vlroute.Report
---@return boolean
function Declarer:is_enabled(file, gateway, scope, report)
  local is_enabled = says_enabled(file, file.properties.enabled, scope, report)
  if is_enabled == nil and self.defaults.enabled then
    -- The default sees the config's variables, even those that a blueprint hides.
    local own = self:scope(gateway)
    local seen = { values = tables.merge(scope.values, own.values), special = own.special }
    is_enabled = says_enabled(file, self.defaults.enabled, seen, report)
  end
  return is_enabled ~= false
end

---A name may hold its gateway's variables, yet choosing the gateway takes a model. So the hook gets
---a draft that has the selected gateway's variables, and leaves out what those cannot fill in.
---@param file vlroute.ModelFile
---@param blueprint table<string, any>?
---@param loading vlroute.Loading
---@return vlroute.DeclaredModel
function Declarer:provisional(file, blueprint, loading)
  local scope = self:scope(loading.context.selected_gateway.value, blueprint)
  special_variables.check_properties(file, { gateway = file.properties.gateway }, scope)
  local properties = header.render(file, special_variables.plain_values(scope), GATEWAY_ONLY)
  if properties.name and not names.parse(properties.name, file.dialect) then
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
---@param scope vlroute.ModelVariables
---@return table<string, string> # its properties, with the variables put in
function Declarer:render(file, scope)
  local written = file.properties
  for _, key in ipairs(self.project.owner.is_preview and ROUTELESS or {}) do
    if select(2, problems.try(special_variables.check_properties, file, { [key] = written[key] }, scope)) then
      written = tables.merge(written)
      written[key] = nil
    end
  end
  special_variables.check_properties(file, written, scope)
  return header.render(
    written == file.properties and file or tables.merge(file, { properties = written }),
    scope.values
  )
end

---@param model vlroute.DeclaredModel
---@param file vlroute.ModelFile
---@param properties table<string, string>
---@param scope vlroute.ModelVariables
function Declarer:read_body(model, file, properties, scope)
  self.bodies:describe(model, file, properties, scope.values)
  if file.has_variables then
    special_variables.check_query(model, file, scope)
  end
end

---@param file vlroute.ModelFile
---@param blueprint table<string, any>?
---@param loading vlroute.Loading
function Declarer:make(file, blueprint, loading)
  local properties = file.properties
  local is_variable = file.block_has_variables
  local model = is_variable and self:provisional(file, blueprint, loading) or self:draft(file, properties, blueprint)
  local selected = loading.context.selected_gateway.value
  local gateway, decisions = loading.choose_gateway(self:with_facts(model, file, selected))
  local scope = self:scope(gateway, blueprint)
  if not self:is_enabled(file, gateway, scope, loading.report) then
    return
  elseif
    is_variable or gateway ~= selected and (file.outputs and file.has_variables or self.defaults.creatable_type)
  then
    properties = is_variable and self:render(file, scope) or properties
    model = self:with_facts(self:draft(file, properties, blueprint), file, gateway)
  end
  header.check_name(file, model, scope.values)
  model.gateway, model.decisions = gateway, decisions
  if not self.project.owner.is_preview then
    self:read_body(model, file, properties, scope)
  elseif select(2, problems.try(self.read_body, self, model, file, properties, scope)) then
    model.references = nil -- no route depends on a query or on a seed's file
  end
  table.insert(loading.models, model)
end

---@param set any
---@return boolean
local function is_variable_set(set)
  if type(set) ~= "table" then
    return false
  end
  for name, value in pairs(set) do
    if type(name) ~= "string" or type(value) == "function" then
      return false
    end
  end
  return true
end

---The list of blueprints, or the one that an @IF chooses.
---@param file vlroute.ModelFile
---@param written string|vlroute.Term
---@param loading vlroute.Loading
---@return vlroute.Term
function Declarer:chosen(file, written, loading)
  local term = type(written) == "string" and terms.parse(written, file.dialect) or written --[[@as vlroute.Term]]
  if term.type ~= "call" or term.name ~= "if" or #term.items ~= 3 then
    return term
  end
  local scope = special_variables.plain_values(self:scope(loading.context.selected_gateway.value))
  local place = variables.render_setting(("@IF(%s, 2, 3)"):format(term.items[1].text), file.dialect, scope)
  return tonumber(place) and self:chosen(file, term.items[tonumber(place)], loading) or term
end

---@param file vlroute.ModelFile
---@param loading vlroute.Loading
---@return table<string, any>[]? # nil for a model without blueprints
function Declarer:expand(file, loading)
  local written = file.properties.blueprints
  if not written and not loading.expands_all then
    return nil
  end
  local template = {
    path = file.path,
    project = self.project.name,
    name = file.properties.name,
    properties = file.properties,
    blueprints = written and self:chosen(file, written, loading),
  }
  local sets = loading.expand(template, loading.context)
  if sets ~= nil and not tables.is_list_of(sets, is_variable_set) then
    loading.policies:reject("expand", template, "a list of tables of variables by name")
  elseif not sets and written then
    terms.require_shallow(template.blueprints, header.origin(file, "blueprints"))
    header.fail_computed(file, "blueprints", "the list of blueprints")
  elseif sets and #sets > limits.blueprints then
    header.fail(
      file,
      "blueprints",
      ("this model has more than %d blueprints"):format(limits.blueprints),
      "split them between files"
    )
  end
  return sets
    and tables.map(sets, function(set)
      local blueprint = {}
      for name, value in pairs(set) do
        blueprint[name:lower()] = variables.evaluate(value, file.dialect)
      end
      return blueprint
    end)
end

---Adds each enabled model of the file.
---@param file vlroute.ModelFile
---@param loading vlroute.Loading
function Declarer:add(file, loading)
  header.check(file)
  local blueprints = self:expand(file, loading)
  if not blueprints then
    return self:make(file, nil, loading)
  end
  for _, blueprint in ipairs(blueprints) do
    self:make(file, blueprint, loading)
  end
end

---@param model vlroute.DeclaredModel
---@param file vlroute.ModelFile
---@return vlroute.Definition
function Declarer:definition(model, file)
  local scope = self:scope(model.gateway, model.variables)
  local definition = self.bodies:definition(model, file, scope.values)
  definition.masked_query = definition.query and special_variables.masked_query(file, scope)
  return definition
end

return Declarer
