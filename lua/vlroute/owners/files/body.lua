-- Reads what decides a model's table: its query or its seed's file, and the columns that it declares.
local files = require("vlroute.native.files")
local fs = require("vlroute.base.fs")
local header = require("vlroute.owners.files.header")
local json = require("vlroute.native.json")
local models = require("vlroute.model.models")
local names = require("vlroute.owners.files.names")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local scanner = require("vlroute.native.sql")
local sql = require("vlroute.owners.files.sql")
local tables = require("vlroute.base.tables")
local terms = require("vlroute.formats.terms")

---What building a table takes. The store keeps a query's, for plans that do not load its project.
---@class vlroute.Definition
---@field query string?
---@field has_variables true? # so a secret may have been put into the query
---@field masked_query string? # if one was: the query as it may be shown
---@field columns vlroute.Column[]?
---@field seed string? # the CSV file's path
---@field csv_settings table<string, string>?

local BUILT_KINDS = tables.words("FULL VIEW SEED EMBEDDED")

---@class vlroute.Bodies
---@field private root string # the project's folder
---@field private inputs vlroute.Inputs
local Bodies = {}
Bodies.__index = Bodies

---@param root string
---@param inputs vlroute.Inputs
---@return vlroute.Bodies
function Bodies.new(root, inputs)
  return setmetatable({ root = root, inputs = inputs }, Bodies)
end

---@param file vlroute.ModelFile
---@param kind string # as written
---@return vlroute.Definition
function Bodies:seed(file, kind)
  local definition = { csv_settings = {} }
  for _, entry in ipairs(terms.entries(kind, file.dialect)) do
    local key = entry.key.value:lower()
    if key == "path" then
      local path = terms.scalar(entry.value, file.dialect)
      local from_root = path:match("^%$root/(.*)")
      definition.seed = fs.normalize(from_root and fs.join(self.root, from_root) or fs.join(fs.folder(file.file), path))
    elseif key == "csv_settings" then
      for _, setting in ipairs(terms.entries(entry.value, file.dialect)) do
        definition.csv_settings[setting.key.value:lower()] = terms.scalar(setting.value, file.dialect)
      end
    end
  end
  return definition
end

---@param file vlroute.ModelFile
---@param kind string # as written
---@return vlroute.Query
function Bodies:hash_seed(file, kind)
  local definition = self:seed(file, kind)
  local path = definition.seed
  local bytes = path and self.inputs:read(path, "bytes")
  if not bytes then
    return header.fail(
      file,
      "kind",
      path and ("the seed's file %s is missing"):format(path) or "this seed has no path",
      "write kind SEED (path '../seeds/FILE.csv'), with the path from the model's own folder"
    )
  end
  return {
    digest = resolver.hash(files.decode(bytes) or bytes, json.encode(definition.csv_settings)),
    obstacle = file.statements > 0 and "it has statements before or after its seed" or nil,
  }
end

---Sets a model's digest, references and obstacle.
---@param model vlroute.DeclaredModel
---@param file vlroute.ModelFile
---@param properties table<string, string>
---@param scope table<string, any>
---@return vlroute.Query
function Bodies:describe(model, file, properties, scope)
  local body = file --[[@as vlroute.Query]] -- a Python model's file says all that is known
  if file.text then
    body = model.kind == "SEED" and self:hash_seed(file, properties.kind or "") or sql.query(file, scope)
  end
  model.obstacle = not BUILT_KINDS[model.kind] and "its kind is " .. model.kind or body.obstacle
  model.references = body.references
  if properties.depends_on then
    local declared = tables.map(terms.list(properties.depends_on, file.dialect), function(name)
      return (names.parse(name, file.dialect))
    end)
    model.references = tables.join(body.references or {}, declared)
  end
  local columns = properties.columns and scanner.scan(properties.columns, file.dialect.syntax)
  model.digest = resolver.hash(model.kind, file.dialect.base, body.digest, columns and columns.digest, properties.stamp)
  return body
end

---Reads again, for a model that is about to be built or stored, what loading only hashed.
---@param model vlroute.DeclaredModel
---@param file vlroute.ModelFile
---@param scope table<string, any>
---@return vlroute.Definition
function Bodies:definition(model, file, scope)
  local properties, again = header.render(file, scope), { kind = model.kind }
  local body = self:describe(again --[[@as vlroute.DeclaredModel]], file, properties, scope)
  if again.digest ~= model.digest then
    problems.raise({ origin = models.origin(model), message = "it changed while vlroute ran", help = "run it again" })
  end
  local definition = model.kind == "SEED" and self:seed(file, properties.kind)
    or { query = file.has_variables and body.text or file.text:sub(file.first, file.last) }
  definition.has_variables = file.has_variables
  definition.columns = properties.columns and header.columns(properties.columns, file.dialect)
  return definition
end

return Bodies
