-- Gives meaning to the properties of a MODEL block.
local dialects = require("vlroute.model.dialects")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")
local terms = require("vlroute.formats.terms")
local variables = require("vlroute.owners.files.variables")
local wording = require("vlroute.base.wording")

local header = {}

local KINDS = tables.words([[FULL VIEW SEED EMBEDDED EXTERNAL CUSTOM MANAGED DBT_CUSTOM INCREMENTAL_BY_TIME_RANGE
  INCREMENTAL_BY_UNIQUE_KEY INCREMENTAL_BY_PARTITION INCREMENTAL_UNMANAGED SCD_TYPE_2 SCD_TYPE_2_BY_TIME
  SCD_TYPE_2_BY_COLUMN]])

-- If one of these is computed, the model's route is unknown.
local DECISIVE = tables.words("name gateway kind enabled dialect")
local USED = tables.merge(DECISIVE, tables.words("blueprints owner description tags columns stamp depends_on"))
local KNOWN = tables.merge(
  USED,
  tables.words(
    [[allow_partials audits clustered_by column_descriptions cron cron_tz end formatting grain grains grants
    grants_target_layer ignored_rules interval_unit is_sql optimize_query partitioned_by physical_properties
    physical_schema_override physical_version references retention session_properties signals start
    storage_format table_format table_properties virtual_properties pre_statements post_statements on_virtual_update]]
  )
)

---@param file vlroute.ModelFile
---@param key string
---@return vlroute.Origin
function header.origin(file, key)
  return { file = file.file, line = file.lines[key] or file.line }
end

---Raises an error about one property.
---@param file vlroute.ModelFile
---@param key string
---@param message string
---@param help string?
---@return any
function header.fail(file, key, message, help)
  problems.raise({ origin = header.origin(file, key), message = message, help = help })
end

---@param file vlroute.ModelFile
---@param key string
---@param what string
---@param cause string?
function header.fail_computed(file, key, what, cause)
  local is_variable = cause and cause ~= "@python"
  local other_way = key == "blueprints" and ", list them in policies/blueprints.lua"
    or is_variable and ", set it under variables"
    or ""
  header.fail(
    file,
    key,
    ("%s is computed%s, and vlroute never runs Python"):format(what, is_variable and " by " .. cause or ""),
    ("write it out%s, or let SQLMesh supply the models: set tables.owner to sqlmesh in vlroute.yaml"):format(other_way)
  )
end

---Does vlroute put variables into this property?
---@param key string
---@return boolean
function header.is_used(key)
  return USED[key] and key ~= "blueprints"
end

---Refuses properties that would be silently ignored although they are meant to decide a route.
---@param file vlroute.ModelFile
function header.check(file)
  for key in pairs(file.properties) do
    if not KNOWN[key] then
      local meant = wording.nearest(key, USED)
      if wording.nearest(key, { virtual_layer_catalog = true }) then
        models.refuse_route(header.origin(file, key))
      elseif key:find("^[*@]") and not key:find("_properties$") then
        header.fail_computed(file, key, "a list of properties", key:match("^@.*"))
      elseif meant then
        header.fail(file, key, ("%s is no property of a model"):format(key), ("did you mean %s?"):format(meant))
      end
    end
  end
end

---The properties that vlroute uses, with variables put in.
---@param file vlroute.ModelFile
---@param scope table<string, any>
---@param required table<string, true>? # those that must come out whole; by default, all that decide the route
---@return table<string, string>
function header.render(file, scope, required)
  if not file.block_has_variables then
    return file.properties
  end
  local rendered = {}
  for key, text in tables.sorted(file.properties) do
    if header.is_used(key) then
      local unresolved
      rendered[key], unresolved = variables.render_property(text, file.dialect, scope)
      -- A kind's own properties may hold macros that only matter when SQLMesh runs it.
      if unresolved and (required or DECISIVE)[key] and not (key == "kind" and rendered.kind:find("^[%w_]+%s*%(")) then
        header.fail_computed(file, key, "the model's " .. key, unresolved)
      end
    end
  end
  return rendered
end

---The name of a model that has none: its file's, under its last two folders.
---@param path string
---@param dialect vlroute.Dialect
---@return string
local function inferred_name(path, dialect)
  local parts = {}
  for part in path:gsub("^models/", ""):gsub("%.[^./]*$", ""):gmatch("[^/]+") do
    parts[#parts + 1] = part:find("^[%w_.\128-\255]+$") and part or dialects.quote(dialect, part)
  end
  return table.concat(parts, ".", math.max(1, #parts - 2))
end

---@param text string # a name in SQL, or in a string
---@param dialect vlroute.Dialect
---@return string? key
---@return string? reason
function header.parse_name(text, dialect)
  local key, reason = resolver.parse(text, dialect.syntax)
  local tokens = not key and sql.tokens(text, dialect.syntax)
  if tokens and #tokens == 1 and tokens[1].type == "string" then
    return resolver.parse(tokens[1].value, dialect.syntax)
  end
  return key, reason
end

---@param file vlroute.ModelFile
---@param written string?
---@param dialect vlroute.Dialect
---@param project vlroute.Project
---@return string? catalog
---@return string? schema
---@return string name
function header.name(file, written, dialect, project)
  if not written and not project.settings:plain("model_naming", "infer_names") then
    problems.raise({
      origin = { file = file.file, line = file.line or 1 },
      message = next(file.lines) and "this model has no name" or "this file does not start with a MODEL block",
      help = "write MODEL (name schema.table); at its top, or set model_naming.infer_names to true",
    })
  end
  written = written or inferred_name(file.path, dialect)
  local key, reason = header.parse_name(written, dialect)
  if not key then
    header.fail(
      file,
      "name",
      ("%s is no name: %s"):format(written:match("^[^\n]*"), reason),
      "write schema.table or catalog.schema.table, and a comma before the next property"
    )
  end
  return resolver.split(key --[[@as string]])
end

---@param file vlroute.ModelFile
---@param written string
---@return string
function header.kind(file, written)
  local kind = KINDS[written] and written
    or (written:match("^['\"]?([%w_]+)['\"]?%s*$") or written:match("^([%w_]+)%s*[(/-]") or written):upper()
  if not KINDS[kind] then
    header.fail(
      file,
      "kind",
      ("%s is no kind of model"):format(written:match("^[^\n(]*")),
      "the kinds are " .. wording.series(tables.keys(KINDS))
    )
  end
  return kind
end

---@param file vlroute.ModelFile
---@param written string
---@return boolean
function header.is_enabled(file, written)
  local word = terms.scalar(written, file.dialect):lower()
  if not (word == "true" or word == "false" or word == "1" or word == "0") then
    header.fail_computed(file, "enabled", "whether the model is enabled")
  end
  return word == "true" or word == "1"
end

---@param file vlroute.ModelFile
---@param written string
---@return vlroute.Dialect
function header.dialect(file, written)
  local dialect, reason = dialects.find(terms.scalar(written, file.dialect))
  return dialect or header.fail(file, "dialect", reason --[[@as string]])
end

---@param written string
---@param dialect vlroute.Dialect
---@return table<string, true>
function header.tags(written, dialect)
  local tags = {}
  for _, tag in ipairs(terms.list(written, dialect)) do
    tags[terms.scalar(tag, dialect)] = true
  end
  return tags
end

---@class vlroute.Column
---@field name string
---@field type string
---@field comment string?

---@param written string
---@param dialect vlroute.Dialect
---@return vlroute.Column[]
function header.columns(written, dialect)
  return tables.map(terms.entries(written, dialect), function(entry)
    local case = entry.key.type == "word" and dialect.bare_case or dialect.quoted_case
    return { name = resolver.fold(entry.key.value, case), type = entry.value }
  end)
end

return header
