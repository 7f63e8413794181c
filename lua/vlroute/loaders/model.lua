-- Makes models of one MODEL block or @model decorator: one, or one for each blueprint.
local Project = require("vlroute.config.project")
local files = require("vlroute.native.files")
local fs = require("vlroute.fs")
local header = require("vlroute.loaders.header")
local json = require("vlroute.native.json")
local limits = require("vlroute.limits")
local models = require("vlroute.models")
local problems = require("vlroute.problems")
local resolver = require("vlroute.native.resolver")
local scanner = require("vlroute.native.sql")
local sql = require("vlroute.loaders.sql")
local tables = require("vlroute.tables")
local terms = require("vlroute.loaders.terms")
local variables = require("vlroute.loaders.variables")

---What the hook `expand` is asked about.
---@class vlroute.Template
---@field path string
---@field project string
---@field name string? # as written, variables and all
---@field properties table<string, string> # all of them, as written
---@field blueprints vlroute.Term?

---What building a table takes. The store keeps a query's, for plans that do not load its project.
---@class vlroute.Definition
---@field query string?
---@field has_variables true? # so a secret may have been put into the query
---@field columns vlroute.Column[]?
---@field seed string? # the CSV file's path
---@field csv_settings table<string, string>?

local BUILT_KINDS = tables.words("FULL VIEW SEED EMBEDDED")
local GATEWAY_ONLY = { gateway = true }

---@class vlroute.ModelMaker
---@field project vlroute.Project
---@field inputs vlroute.Inputs
---@field scopes table<string, table<string, any>> # by gateway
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
    inputs = inputs,
    scopes = {},
    defaults = { kind = kind and kind.text, owner = defaults:plain("owner"), enabled = enabled and enabled.text },
  }, Maker)
end

---@param gateway string
---@param blueprint table<string, any>?
---@return table<string, any>
function Maker:scope(gateway, blueprint)
  self.scopes[gateway] = self.scopes[gateway] or Project.variables(self.project, gateway)
  return blueprint and tables.merge(self.scopes[gateway], blueprint) or self.scopes[gateway]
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
---@param kind string # as written
---@return vlroute.Definition
---@return string digest
function Maker:seed(file, kind)
  local definition = { csv_settings = {} }
  for _, entry in ipairs(terms.entries(kind, file.dialect)) do
    local key = entry.key.value:lower()
    if key == "path" then
      local path = terms.scalar(entry.value, file.dialect)
      local from_root = path:match("^%$root/(.*)")
      definition.seed =
        fs.normalize(fs.join(from_root and self.project.path or fs.folder(file.file), from_root or path))
    end
    for _, setting in ipairs(key == "csv_settings" and terms.entries(entry.value, file.dialect) or {}) do
      definition.csv_settings[setting.key.value:lower()] = terms.scalar(setting.value, file.dialect)
    end
  end
  local bytes = definition.seed and self.inputs:read(definition.seed, "bytes")
  if not bytes then
    problems.raise({
      origin = header.origin(file, "kind"),
      message = definition.seed and ("the seed's file %s is missing"):format(definition.seed)
        or "this seed has no path",
      help = "write kind SEED (path '../seeds/FILE.csv'), with the path from the model's own folder",
    })
  end
  local text = files.decode(bytes --[[@as string]]) or bytes
  return definition, resolver.hash(text, json.encode(definition.csv_settings))
end

---Sets a model's digest, references and obstacle.
---@param model vlroute.Model
---@param file vlroute.ModelFile
---@param properties table<string, string>
---@param scope table<string, any>
---@return vlroute.Definition|vlroute.Query
function Maker:define(model, file, properties, scope)
  local body, digest
  if model.kind == "SEED" and file.text then
    body, digest = self:seed(file, properties.kind or "")
    model.obstacle = file.statements > 0 and "it has statements before or after its seed" or nil
  else
    body = file.text and sql.query(file, scope) or file --[[@as vlroute.Query]]
    digest, model.references = body.digest, body.references
    model.obstacle = not BUILT_KINDS[model.kind] and "its kind is " .. model.kind or body.obstacle
  end
  if properties.depends_on then
    model.references = tables.extend(
      tables.extend({}, model.references or {}),
      tables.map(terms.list(properties.depends_on, file.dialect), function(name)
        return (header.parse_name(name, file.dialect))
      end)
    )
  end
  local columns = properties.columns and scanner.scan(properties.columns, file.dialect.syntax)
  model.digest = resolver.hash(model.kind, file.dialect.base, digest, columns and columns.digest, properties.stamp)
  return body
end

---@param file vlroute.ModelFile
---@param written string?
---@param scope table<string, any>
---@return boolean
function Maker:is_enabled(file, written, scope)
  written = written or self.defaults.enabled
  return not written or header.is_enabled(file, (variables.render(written, file.dialect, scope)))
end

---A name may hold its gateway's variables, yet choosing the gateway takes a model. So the hook gets
---a draft that has the selected gateway's variables, and leaves out what those cannot fill in.
---@param file vlroute.ModelFile
---@param blueprint table<string, any>?
---@param router vlroute.Router
---@return vlroute.Model
function Maker:provisional(file, blueprint, router)
  local properties = header.render(file, self:scope(router.selected, blueprint), GATEWAY_ONLY)
  if properties.name and not header.parse_name(properties.name, file.dialect) then
    properties.name = "_"
  end
  for _, key in ipairs({ "kind", "dialect" }) do
    properties[key] = properties[key] and not properties[key]:find("^@") and properties[key] or nil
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
    properties = header.render(file, scope)
    model = tables.merge(self:draft(file, properties, blueprint), { gateway = gateway, decisions = model.decisions })
  end
  self:define(model, file, properties, scope)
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

---Reads again, for a model that is about to be built or stored, what loading only hashed.
---@param model vlroute.Model
---@param file vlroute.ModelFile
---@return vlroute.Definition
function Maker:definition(model, file)
  local scope = self:scope(model.gateway, model.variables)
  local properties, again = header.render(file, scope), { kind = model.kind }
  local body = self:define(again --[[@as vlroute.Model]], file, properties, scope)
  if again.digest ~= model.digest then
    problems.raise({ origin = models.origin(model), message = "it changed while vlroute ran", help = "run it again" })
  end
  local definition = model.kind == "SEED" and body
    or { query = file.has_variables and body.text or file.text:sub(file.first, file.last) }
  definition.has_variables = file.has_variables
  definition.columns = properties.columns and header.columns(properties.columns, file.dialect)
  return definition --[[@as vlroute.Definition]]
end

return Maker
