-- Grants on BigQuery: roles on views. What a reader needs besides is that the view be authorized on its table's dataset.
local Cloud = require("vlroute.engines.cloud")
local authorization = require("vlroute.engines.bigquery.authorization")
local rest = require("vlroute.engines.bigquery.rest")
local tables = require("vlroute.base.tables")
local tasks = require("vlroute.engines.http.tasks")

---@class vlroute.BigQueryGrants: vlroute.BigQueryCalls
---@field authorizing table<string, string>? # the view that a statement authorizes
local BigQuery = {}

local AUTHORIZED = "AUTHORIZED VIEW" -- as a grant on a dataset, whose principal is the view
local READER, ONLOOKER = "roles/bigquery.dataViewer", "roles/bigquery.metadataViewer"
local ROLES = { "^roles/[%w_.]+$", "^projects/[%w.:-]+/roles/[%w_.]+$", "^organizations/%d+/roles/[%w_.]+$" }
local KINDS = { user = "user", group = "group", serviceaccount = "serviceAccount", domain = "domain" }
local EVERYONE = tables.words("allUsers allAuthenticatedUsers")

---The views that `needs` has named, by their dataset. A listing finds all of them in one entry for the whole dataset.
---@type table<string, table<string, true>>
local named = {}

---@param principal string
---@return string? # as GRANT takes it; nil if it is of no known kind
local function spelled(principal)
  local kind, name = principal:match("^(%a+):(.+)$")
  if kind and KINDS[kind:lower()] then
    return KINDS[kind:lower()] .. ":" .. name:lower()
  elseif EVERYONE[kind == "specialGroup" and name or principal] then
    return "specialGroup:" .. (name or principal)
  end
  return (kind == "principal" or kind == "principalSet") and principal or nil
end

---@param privilege string
---@param principal string
---@return vlroute.Grant?
---@return string? fault
function BigQuery:as_grant(privilege, principal)
  local role = privilege:lower() == "select" and READER or nil
  for _, pattern in ipairs(ROLES) do
    role = role or privilege:match(pattern)
  end
  if not role then
    return nil, ("%q is neither select nor a role, such as %s"):format(privilege, READER)
  elseif not spelled(principal) then
    local fault = "%q lacks its kind: on BigQuery a principal begins with user:, group:, serviceAccount: or domain:"
    return nil, fault:format(principal)
  end
  return { privilege = role, principal = spelled(principal) }
end

---@param view vlroute.Object
---@param source vlroute.Object
---@param grant vlroute.Grant
---@return vlroute.Need[]
function BigQuery:needs(view, source, grant)
  local dataset, name = authorization.dataset_of(view), authorization.name_of(view)
  if dataset == authorization.dataset_of(source) or grant.privilege == ONLOOKER then
    return {}
  end
  named[dataset] = named[dataset] or {}
  named[dataset][name] = true
  return { { privilege = AUTHORIZED, principal = name, catalog = source.catalog, schema = source.schema } }
end

---@param engine vlroute.BigQueryCalls
---@param view vlroute.Object
---@return vlroute.Grant[]
local function roles_on(engine, view)
  local policy = engine:call({ path = rest.view_path(view) .. ":getIamPolicy", json = {}, is_repeatable = true })
  local grants = {}
  for _, binding in ipairs(policy.bindings or {}) do
    for _, member in ipairs(binding.members or {}) do
      grants[#grants + 1] = { privilege = binding.role, principal = spelled(member) or member }
    end
  end
  return grants
end

---@param engine vlroute.BigQueryCalls
---@param dataset vlroute.Object
---@return vlroute.Grant[]
local function authorized_on(engine, dataset)
  local views = {}
  for name, kind in pairs(authorization.list(engine, authorization.dataset_of(dataset))) do
    for view in pairs(kind == "view" and { [name] = true } or named[name] or {}) do
      views[view] = { privilege = AUTHORIZED, principal = view }
    end
  end
  return tables.values(views)
end

---BigQuery gives grants only object by object.
---@param objects vlroute.Object[]
---@return table<string, vlroute.Grant[]>
function BigQuery:list_grants(objects)
  local found = {}
  tasks.each(objects, self:width(), function(object)
    local grants = object.name and roles_on(self, object) or object.schema and authorized_on(self, object) or {}
    found[object.id] = grants[1] and grants
  end)
  return found
end

---@param view vlroute.Object
---@param grant vlroute.Grant
---@return string
function BigQuery:privilege_on(view, grant)
  return ("%s ON VIEW %s"):format(self:quote(grant.privilege), self:name(view))
end

---@param principal string
---@return string
function BigQuery:principal(principal)
  return self:literal(principal)
end

---@param dataset string
---@param view string
---@return string # a statement that stands for the request
function BigQuery:authorize(dataset, view)
  local note = ("-- sent as datasets.patch: authorize %s on %s"):format(self:literal(view), self:literal(dataset))
  self.authorizing = self.authorizing or {}
  self.authorizing[note] = view
  return self:standing_for(note, function()
    authorization.give(self, dataset, { view })
    return true
  end)
end

---@param object vlroute.Object
---@param grant vlroute.Grant
---@return string[]
function BigQuery:grant(object, grant)
  if grant.privilege == AUTHORIZED then
    return { self:authorize(authorization.dataset_of(object), grant.principal) }
  end
  return { ("GRANT %s TO %s"):format(self:privilege_on(object, grant), self:principal(grant.principal)) }
end

---A dataset's step authorizes all of its views in one request.
---@param step vlroute.Step
function BigQuery:run_step(step)
  local views = tables.map(step.statements, function(statement)
    return self.authorizing and self.authorizing[statement]
  end)
  if step.object.name or not views[1] or #views < #step.statements then
    return Cloud.run_step(self, step)
  end
  authorization.give(self, authorization.dataset_of(step.object), views)
  step.done = true
end

return BigQuery
