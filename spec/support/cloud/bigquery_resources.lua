-- The BigQuery stand-in's views and datasets as resources: descriptions, labels, roles and access lists.
-- Each function that takes a request gives a resource, or fails as a statement does.
local Service = require("spec.support.cloud.service")
local Warehouse = require("spec.support.cloud.warehouse")
local grammar = require("spec.support.cloud.grammar")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local resources = {}

local OWNERS = { role = "OWNER", specialGroup = "projectOwners" }
local KINDS = tables.words("user group serviceAccount domain specialGroup principal principalSet")

local function checked(description, longest)
  if description and utf8.len(description) > longest then
    grammar.fail("malformed", "a description may have %d characters", longest)
  end
  return description
end

local function read_options(warehouse, options)
  local said = {}
  for _, option in ipairs(options or {}) do
    if option[1].keyword == "LABELS" or option[1].keyword == "TAGS" then
      local map = {}
      for _, pair in ipairs(grammar.list(option, 3, "[") or grammar.fail("syntax", "expected a list")) do
        local found = grammar.one_of({ "( key , value )" }, pair, warehouse.dialect)
        map[found.key] = found.value
      end
      said[option[1].keyword] = map
    else
      said.comment = grammar.one_of({ "DESCRIPTION = comment" }, option, warehouse.dialect).comment
    end
  end
  return said
end

-- A new query clears what is on the columns, and a replaced view has nothing of the old one's.
function resources.define(warehouse, found, _, old)
  local said, kept = read_options(warehouse, found.options), found.ALTER and old or {}
  local is_same = kept.query == warehouse.sql
  return {
    comment = checked(found.comment or said.comment, 16384),
    grants = kept.grants or {},
    labels = said.LABELS or kept.labels,
    tags = said.TAGS or kept.tags,
    notes = is_same and kept.notes or {},
    policy_tags = is_same and kept.policy_tags or nil,
  }
end

function resources.grant(warehouse, found)
  if not found.privilege[1]:find("roles/") or not KINDS[found.member:match("^(%a+):")] then
    grammar.fail("failed", "Invalid role or principal: %s, %s", found.privilege[1], found.member)
  end
  warehouse:set_grant(found.name, found.member, found.privilege[1], found.GRANT and "NO")
end

local function etag_of(holder)
  return "etag-" .. (holder.changes or 0)
end

local function change(holder, request)
  if (request.headers["if-match"] or etag_of(holder)) ~= etag_of(holder) then
    grammar.fail("changed", "")
  end
  holder.changes = (holder.changes or 0) + 1
end

function resources.get_view(service, _, name)
  local view = service.warehouse:object(name)
  local fields = tables.map(view.columns, function(column)
    local tags = view.policy_tags and view.policy_tags[column[1]]
    return { name = column[1], type = column[2], description = view.notes[column[1]], policyTags = tags }
  end)
  local resource = { etag = etag_of(view), description = view.comment, labels = view.labels, resourceTags = view.tags }
  return tables.merge(resource, { schema = { fields = fields }, view = { query = view.query } })
end

local function patch_schema(service, request, name, fields)
  local view, notes, policy_tags = service.warehouse:object(name), {}, {}
  for i, column in ipairs(view.columns) do
    local field = #fields == #view.columns and fields[i] or {}
    if field.name ~= column[1] or field.type ~= column[2] then
      grammar.fail("malformed", "Provided Schema does not match Table %s", name[3])
    end
    notes[field.name] = checked(field.description, 1024) or view.notes[field.name]
    policy_tags[field.name] = field.policyTags
  end
  change(view, request)
  view.notes, view.policy_tags = notes, policy_tags
end

-- A view that has changed is authorized no more, though it is still in the list, until that is saved again.
function resources.patch_view(service, request, name)
  local body = Service.body(request, "view description schema")
  if not body or body.view and (body.view.useLegacySql ~= false or body.schema) then
    grammar.fail("malformed", "this is no view in GoogleSQL, or it comes with a schema")
  elseif body.schema then
    patch_schema(service, request, name, body.schema.fields)
  else
    local function alter(warehouse, found)
      local given = { name = name, ALTER = true, VIEW = true, AS = true, comment = body.description }
      warehouse.actions.alter_view(warehouse, tables.merge(found, given))
    end
    local _, fault = service.warehouse:execute(body.view.query, {}, { { alter, "rest" } })
    if fault then
      error(fault, 0)
    end
  end
  service.warehouse:object(name).authorized_on = nil
  table.insert(service.executed, "PATCH " .. table.concat(name, "."))
  return { type = "VIEW" }
end

function resources.get_policy(service, _, name)
  local bindings = {}
  for member, role in Warehouse.grants_of(service.warehouse:object(name)) do
    bindings[#bindings + 1] = { role = role, members = { (member:gsub("^specialGroup:", "")) } }
  end
  return { etag = "ACAB", bindings = bindings[1] and bindings }
end

function resources.get_dataset(service, request, name)
  local dataset = service.warehouse:schema(name)
  local access = tables.filter(dataset.access or { OWNERS }, function(entry)
    return not entry.condition or request.query.accessPolicyVersion == "3"
  end)
  return { etag = etag_of(dataset), access = access }
end

-- The list that is sent replaces the one that was there.
function resources.patch_dataset(service, request, name)
  local warehouse, body = service.warehouse, Service.body(request, "access")
  local dataset, views, seen = warehouse:schema(name), {}, {}
  if service.options.intruder then -- someone else's change comes first
    dataset.access = tables.join(dataset.access or { OWNERS }, { service.options.intruder })
    dataset.changes, service.options.intruder = (dataset.changes or 0) + 1, nil
  end
  for _, entry in ipairs(body and body.access or grammar.fail("malformed", "this is no access list")) do
    local view = entry.view
    if seen[json.encode(entry)] then
      grammar.fail("malformed", "Duplicate authorized views")
    end
    seen[json.encode(entry)] = true
    views[#views + 1] = view and warehouse:object({ view.projectId, view.datasetId, view.tableId }, "view")
  end
  change(dataset, request)
  dataset.access = body.access
  for _, view in ipairs(views) do
    view.authorized_on = tables.merge(view.authorized_on, { [name[2]] = true })
  end
  table.insert(service.executed, "PATCH " .. table.concat(name, "."))
  return { etag = etag_of(dataset) }
end

return resources
