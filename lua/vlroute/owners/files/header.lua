-- Gives meaning to the properties of a MODEL block.
local dialects = require("vlroute.model.dialects")
local enabled = require("vlroute.owners.files.enabled")
local models = require("vlroute.model.models")
local names = require("vlroute.owners.files.names")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local terms = require("vlroute.formats.terms")
local variables = require("vlroute.owners.files.variables")
local wording = require("vlroute.base.wording")

local header = {}

header.LET_SQLMESH = "or let SQLMesh supply the models: set tables.owner to sqlmesh in vlroute.yaml"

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
    project storage_format table_format table_properties virtual_properties pre_statements post_statements on_virtual_update]]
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
    ("write it out%s, %s"):format(other_way, header.LET_SQLMESH)
  )
end

---Does vlroute put variables into this property?
---@param key string
---@return boolean
function header.is_used(key)
  return USED[key] and key ~= "blueprints"
end

---How variables are put into a property.
---@param file vlroute.ModelFile
---@param key string
---@return fun(text: string, dialect: vlroute.Dialect, scope: table<string, any>): string, string?
function header.renderer(file, key)
  if key == "name" then
    return file.text and names.render or names.render_python
  end
  return DECISIVE[key] and variables.render_setting or variables.render_property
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
      rendered[key], unresolved = header.renderer(file, key)(text, file.dialect, scope)
      -- A kind's own properties may hold macros that only matter when SQLMesh runs it.
      if unresolved and (required or DECISIVE)[key] and not (key == "kind" and rendered.kind:find("^[%w_]+%s*%(")) then
        header.fail_computed(file, key, "the model's " .. key, unresolved)
      end
    end
  end
  return rendered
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
  written = written or names.infer(file.path, dialect)
  local key, reason = names.parse(written, dialect)
  if not key and written:find("^:") then
    header.fail(file, "name", "with a colon after name, SQLMesh loses the name's first part", "take out the colon")
  elseif not key then
    header.fail(
      file,
      "name",
      ("%s is no name: %s"):format(written:match("^[^\n]*"), reason),
      written:find("..", 1, true) and "write the schema between the two dots"
        or "write schema.table or catalog.schema.table, and a comma before the next property"
    )
  end
  return resolver.split(key --[[@as string]])
end

---Refuses a name that SQLMesh takes for something else.
---@param file vlroute.ModelFile
---@param model vlroute.DeclaredModel
---@param scope table<string, any>
function header.check_name(file, model, scope)
  local base = file.dialect.base
  if base == "bigquery" and (model.schema or ""):upper() == "INFORMATION_SCHEMA" then
    header.fail(
      file,
      "name",
      "BigQuery keeps INFORMATION_SCHEMA for itself, and SQLMesh takes it for a part of the table's name",
      "give the model another schema"
    )
  end
  local written = base == "snowflake" and not file.text and file.properties.name
  local first = written and (written:match("^(@[%w_]+)%s*%.") or written:match("^(@[%w_]+%b())%s*%."))
  if first and variables.render_setting(first, file.dialect, scope):find("^['%d]") then
    header.fail(
      file,
      "name",
      ("on Snowflake, SQLMesh takes %s for a stage, and garbles the name"):format(first),
      "start the name with a variable in braces, as in @{schema}.table"
    )
  end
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
---@param scope table<string, any>
---@param report vlroute.Report
---@return boolean? # nil if it leaves that to model_defaults
function header.is_enabled(file, written, scope, report)
  local text, unresolved = variables.render_setting(written, file.dialect, scope)
  if unresolved then
    header.fail_computed(file, "enabled", "whether the model is enabled", unresolved)
  elseif not file.text and text:upper() == "NULL" then -- a macro of a Python model gave nothing
    return nil
  end
  local is_enabled, is_open = enabled(text, file.dialect)
  if is_enabled == nil then
    header.fail(
      file,
      "enabled",
      "vlroute cannot tell what SQLMesh makes of this value of enabled",
      "write TRUE, FALSE or @IF(condition, TRUE, FALSE), " .. header.LET_SQLMESH
    )
  elseif is_open then
    report:add({
      severity = "warning",
      origin = header.origin(file, "enabled"),
      message = "this model is disabled, since SQLMesh works out no IN and no comparison of TRUE or FALSE here",
      help = "write @IF(condition, TRUE, FALSE)",
    })
  end
  return is_enabled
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
