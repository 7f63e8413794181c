-- Gives a node from files all that no name depends on. A doubt about any of it stops only the hooks that use it.
local columns = require("vlroute.owners.dbt.columns")
local facts = require("vlroute.owners.dbt.facts")
local manifest_fields = require("vlroute.owners.dbt.manifest_fields")
local models = require("vlroute.model.models")
local scopes = require("vlroute.owners.dbt.scope")
local tables = require("vlroute.base.tables")
local unknown = require("vlroute.model.unknown")

local details = { ONLY_DBT = manifest_fields.ONLY_DBT }

-- While a table is being named, a doubt about these is the namer's to report, unless a catalog names it.
local NAMING = tables.words("database schema alias target_database target_schema")
local ALSO_ON_NODE = tables.words("access group tags meta")

---@param node table
---@param config vlroute.DbtConfig
---@param is_named boolean
local function mark_doubts(node, config, is_named)
  for key, setting in pairs(config.doubts) do
    local reason = facts.doubt(setting.origin, setting.doubt)
    if is_named or not NAMING[key] or config.origins.catalog_name then
      unknown.mark(node.config, key, reason)
    end
    if ALSO_ON_NODE[key] then
      unknown.mark(node, key, reason)
    end
  end
end

---A date as dbt writes it: at midnight unless it has a time, and in this machine's zone unless it has one.
---@param text string
---@return string?
local function timestamp(text)
  local year, month, day, rest = text:match("^(%d%d%d%d)%-(%d%d)%-(%d%d)(.*)")
  local hour, minute, zone = (rest == "" and "T00:00" or rest or ""):match("^[Tt ](%d%d):(%d%d)(.*)")
  if not hour then
    return nil
  end
  local second, fraction
  second, fraction, zone = zone:match("^:?(%d*)%.?(%d*)%s*(.*)")
  if zone == "" then
    zone = tostring(os.date("%z", os.time({ year = year, month = month, day = day, hour = hour, min = minute })))
  end
  local hours, minutes = (zone == "Z" and "+00" or zone):match("^([-+]%d%d):?(%d*)$")
  fraction = fraction:find("[1-9]") and "." .. (fraction .. "00000"):sub(1, 6) or ""
  local clock = ("%s:%s:%s%s"):format(hour, minute, second == "" and "00" or second, fraction)
  return hours and ("%s-%s-%sT%s%s:%s"):format(year, month, day, clock, hours, minutes == "" and "00" or minutes)
end

---@param node table
---@param field string
---@param written vlroute.Node?
---@param scope vlroute.Scope
---@param read fun(value: any): any # gives nil for what dbt would refuse
local function add_field(node, field, written, scope, read)
  local value, fault = scopes.value(written, scope)
  node[field] = not fault and read(value) or nil
  if written and not node[field] then
    unknown.mark(node, field, facts.doubt(written:origin(), fault and fault.template_fault or "dbt cannot read it"))
  end
end

---@param node table
---@param draft vlroute.DbtDraft
---@param reader vlroute.DbtReader
local function add_model_fields(node, draft, reader)
  local own, scope = draft.version_entry or draft.entry, reader.package.scope
  if own then -- a version does not inherit its model's
    add_field(node, "deprecation_date", own:get("deprecation_date"), scope, function(value)
      return timestamp(tostring(value))
    end)
  end
  if reader.importer.has_hooks then
    local contract = rawget(node.config, "contract")
    local written = own and (own:get("constraints") or draft.entry:get("constraints"))
    add_field(node, "constraints", contract and contract.enforced and written or nil, scope, function(value)
      return manifest_fields.constraints(value, true)
    end)
    node.raw_code = draft.text and draft.text:match("^.*%S", draft.text:find("%S") or 1) or ""
  end
end

---@param node table
---@param draft vlroute.DbtDraft
---@param reader vlroute.DbtReader
local function add_description(node, draft, reader)
  local text, cause = reader.describe(draft.described_by)
  node.description_doubt = tables.merge(facts.doubt(draft.described_by:origin(), cause or ""), { value = text })
  if reader.importer.has_hooks then
    unknown.mark(node, "description", node.description_doubt, node.description)
  end
end

---@param node table
---@param draft table # a vlroute.DbtDraft; of a source or an exposure, at most its `entry`
---@param config vlroute.DbtConfig
---@param reader vlroute.DbtReader
function details.add(node, draft, config, reader)
  local importer = reader.importer
  node.access, node.group = draft.type == "model" and (config.values.access or "protected") or nil, config.values.group
  node.columns = node.resource_type ~= "exposure" and models.NONE or nil
  if importer.wants_only_routes and not next(config.doubts) then
    return
  elseif draft.entry and not importer.wants_only_routes then
    local found, doubt = columns.read(draft.entry, draft.version_entry, reader)
    node.columns = found
    if doubt then
      unknown.mark(node, "columns", doubt)
    end
  end
  if draft.described_by then
    add_description(node, draft, reader)
  end
  mark_doubts(node, config, not draft.type)
  if draft.type == "model" then
    add_model_fields(node, draft, reader)
  end
  if importer.has_hooks then
    node.patch_path = draft.type and draft.entry and reader:patch_path(draft.entry)
    manifest_fields.add(node)
    if draft.type == "snapshot" and draft.file.extension ~= "sql" then -- each release of dbt makes up another
      unknown.mark(node, "path", details.ONLY_DBT)
    end
  end
  unknown.guard(node)
end

---Called once a node has been named, or could not be.
---@param node table
---@param config vlroute.DbtConfig
---@param fault vlroute.Problem? # why it could not be
function details.finish(node, config, fault)
  if not (fault or next(config.doubts)) then
    return
  end
  mark_doubts(node, config, true)
  node.fault = fault
  local lost = fault
    and (config.doubts["*"] and "config access group tags meta contract docs " or "") .. "database schema alias"
  for field in pairs(lost and tables.words(lost) or models.NONE) do
    unknown.mark(node, field, fault --[[@as vlroute.Problem]])
  end
  unknown.guard(node)
end

---@param node table
---@param ids string[] # of the nodes that it is known to depend on
---@param doubt vlroute.Problem? # why there may be more
function details.add_parents(node, ids, doubt)
  node.known_parents, node.parents_doubt = ids, node.parents_doubt or doubt
  if node.unknown and node.unknown.depends_on then
    node.depends_on, node.unknown.depends_on = { nodes = node.resource_type ~= "seed" and ids or nil }, nil
    unknown.mark(node.depends_on, "macros", details.ONLY_DBT)
    if doubt then
      unknown.mark(node.depends_on, "nodes", doubt)
    end
    unknown.guard(node)
  end
end

return details
