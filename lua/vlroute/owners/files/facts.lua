-- Gives a model from a SQLMesh file its columns, grants and `secure`, and marks what only SQLMesh could compute.
local dialects = require("vlroute.model.dialects")
local header = require("vlroute.owners.files.header")
local unknown = require("vlroute.model.unknown")
local variables = require("vlroute.owners.files.variables")
local view_properties = require("vlroute.owners.files.view_properties")

local facts = {}

local HASHED = { "description", "owner", "tags" }
local REMEDY =
  "write %s out in the model, or read it from SQLMesh's state: set tables.owner to sqlmesh, without --from-files"

---@param file vlroute.ModelFile
---@param seen vlroute.ModelVariables
---@return fun(text: string?): string
local function renderer(file, seen)
  local function look_up(_, name) -- a secret, or a variable that lacks its value, is left as written
    return seen.special[name] and { unresolved = "@" .. name, sql = "@" .. name } or seen.values[name]
  end
  local scope = next(seen.special) and setmetatable({}, { __index = look_up }) or seen.values
  return function(text)
    return text and (variables.render_property(text, file.dialect, scope)) --[[@as string]]
  end
end

---@param model vlroute.DeclaredModel
---@param file vlroute.ModelFile
---@param render fun(text: string?): string
---@param doubt vlroute.Doubt
local function add_columns(model, file, render, doubt)
  local properties, dialect = file.properties, file.dialect
  if properties.column_descriptions then
    local declared = {}
    for _, column in ipairs(header.columns(render(properties.columns) or "", dialect)) do
      declared[column.name] = true
    end
    local is_whole = next(declared) and not properties.columns:find("@", 1, true)
    view_properties.described(
      model,
      render(properties.column_descriptions),
      is_whole and declared or nil,
      dialect,
      doubt
    )
  elseif file.text and model.kind ~= "SEED" then
    view_properties.commented(model, file.text, file, dialect, doubt, render)
  elseif file.default_kind == "VIEW" then
    unknown.mark(model, "columns", doubt("column_descriptions", "Python makes its query"))
  end
end

---Is there anything to do? For most models there is not.
---@param file vlroute.ModelFile
---@param default string? # creatable_type of model_defaults
---@return any
function facts.are_in(file, default)
  local properties = file.properties
  return default
    or file.block_has_variables
    or file.outputs
    or file.has_jinja
    or file.fault
    or properties.column_descriptions
    or properties.grants
    or properties.virtual_properties
end

---@param model vlroute.DeclaredModel # a draft; it is filled in and guarded
---@param file vlroute.ModelFile
---@param seen vlroute.ModelVariables
---@param default string? # creatable_type of model_defaults
---@param is_own boolean # vlroute builds its table
function facts.add(model, file, seen, default, is_own)
  local properties, dialect, render = file.properties, file.dialect, renderer(file, seen)
  ---@type vlroute.Doubt
  local function doubt(property, cause)
    return { origin = header.origin(file, property), message = cause, help = REMEDY:format(property) }
  end
  add_columns(model, file, render, doubt)
  local is_inline = not properties.column_descriptions and next(rawget(model, "columns") or {}) ~= nil
  model.has_inline_comments = is_own and is_inline or nil
  if properties.grants then
    view_properties.grants(model, render(properties.grants), render(properties.grants_target_layer), dialect, doubt)
  end
  if properties.virtual_properties or default then
    default = default and (default:find("@", 1, true) and default or dialects.literal(dialect, default))
    view_properties.secure(model, properties.virtual_properties, default, dialect, doubt, render)
  end
  for _, field in ipairs(file.block_has_variables and HASHED or {}) do
    local _, unresolved = variables.render_property(properties[field] or "", dialect, seen.values)
    unresolved = file.computed and file.computed[field] and "@python" or unresolved
    if unresolved or properties[field] and not model[field] then
      unknown.mark(
        model,
        field,
        doubt(field, view_properties.cause(unresolved or properties[field], dialect)),
        model[field]
      )
    end
  end
  unknown.guard(model)
end

return facts
