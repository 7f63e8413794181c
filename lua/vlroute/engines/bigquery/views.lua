-- Publishing on BigQuery. No SQL changes a view's query in place, and a replaced view is a new one, without the old
-- one's grants and labels. So most statements here stand for requests, and say so.
local authorization = require("vlroute.engines.bigquery.authorization")
local problems = require("vlroute.base.problems")
local rest = require("vlroute.engines.bigquery.rest")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")
local tasks = require("vlroute.engines.http.tasks")
local views = require("vlroute.engines.cloud.views")

---@class vlroute.BigQueryProtections
---@field labels table<string, string>?
---@field tags table<string, string>?
---@field is_authorized boolean? # on a dataset that it reads
---@field wholly table<string, string> # its own dataset, by each of those that authorizes all the views in that

---@class vlroute.BigQueryViews: vlroute.BigQueryGrants
local BigQuery = {}

local LONGEST_DESCRIPTION, LONGEST_COLUMN_DESCRIPTION = 16384, 1024

---@param comment string
---@param protections vlroute.BigQueryProtections?
---@return string
function BigQuery:comment_clause(comment, protections)
  local options = { "description = " .. self:literal(views.fitted(comment, LONGEST_DESCRIPTION)) }
  for _, option in ipairs({ "labels", "tags" }) do
    local items = {}
    for key, value in tables.sorted(protections and protections[option] or {}) do
      items[#items + 1] = ("(%s, %s)"):format(self:literal(key), self:literal(value))
    end
    options[#options + 1] = items[1] and ("%s = [%s]"):format(option, table.concat(items, ", "))
  end
  return ("OPTIONS (%s)"):format(table.concat(options, ", "))
end

---@param fields table[]?
---@return string? # the name of one that has a policy, or holds one that has
local function under_policy(fields)
  for _, field in ipairs(fields or {}) do
    if ((field.policyTags or {}).names or {})[1] or (field.dataPolicies or {})[1] or under_policy(field.fields) then
      return field.name
    end
  end
end

---@param engine vlroute.Engine
---@param view vlroute.Found
---@return table<string, true>
local function datasets_read_by(engine, view)
  local datasets, query = {}, view.listed.sql or ""
  for _, reference in ipairs(sql.references(query, engine.dialect.syntax) or {}) do
    local dataset = authorization.split((query:sub(reference.first, reference.last):gsub("[`%s]", "")))
    if dataset then
      datasets[dataset:find(".", 1, true) and dataset or view.object.catalog .. "." .. dataset] = true
    end
  end
  return datasets
end

---@param engine vlroute.BigQueryCalls
---@param view vlroute.Found
---@return vlroute.BigQueryProtections
local function read_view(engine, view)
  local resource, listed = engine:call({ path = rest.view_path(view.object) }), view.listed
  local definition, column = resource.view or {}, under_policy((resource.schema or {}).fields)
  listed.sql = listed.sql or definition.query
  if column then
    listed.unkeepable = ("its column %s has a policy tag, which a new query would take off"):format(column)
  elseif definition.privacyPolicy and next(definition.privacyPolicy) then
    listed.unkeepable = "it has an analysis rule, which a new query would take off"
  end
  return { labels = resource.labels, tags = resource.resourceTags, wholly = {} }
end

---@param found vlroute.Found[]
function BigQuery:add_protections(found)
  local protections, readers = {}, {}
  tasks.each(found, self:width(), function(view)
    protections[view] = read_view(self, view)
    for dataset in pairs(datasets_read_by(self, view)) do
      tables.add_to(readers, dataset, view)
    end
  end)
  tasks.each(tables.keys(readers), self:width(), function(dataset)
    local authorized = authorization.list(self, dataset)
    for _, view in ipairs(readers[dataset]) do
      local own, kept = authorization.dataset_of(view.object), protections[view]
      kept.wholly[dataset] = authorized[own] and own
      kept.is_authorized = kept.is_authorized
        or (authorized[own] or authorized[authorization.name_of(view.object)]) ~= nil
    end
  end)
  for view, kept in pairs(protections) do
    view.listed.protections = (kept.labels or kept.tags or kept.is_authorized) and kept or nil
  end
end

---@param publication vlroute.Publication
---@return string
function BigQuery:define(publication)
  local options = self:comment_clause(publication.comment, publication.protections)
  local statement = self:create_view(publication, " " .. options)
  if not publication.existing then
    return statement
  end
  local view = { query = self:view_query(publication), useLegacySql = false, useExplicitColumnNames = false }
  local patch = { view = view, description = views.fitted(publication.comment, LONGEST_DESCRIPTION) }
  return self:standing_for("-- sent as tables.patch, which keeps the view's grants\n" .. statement, function()
    local request = { method = "PATCH", path = rest.view_path(publication.view), json = patch, is_repeatable = true }
    local response = self:client():request(request)
    return response.status ~= 404 and self:accept(response) -- a view that has gone is made afresh
  end)
end

---Descriptions go onto the schema that BigQuery derives from the query, so they cannot be sent with that.
---@param publication vlroute.Publication
---@return string? # nil if the view neither had any nor is to have any
function BigQuery:describe_columns(publication)
  local comments, changes = views.column_comments(publication, LONGEST_COLUMN_DESCRIPTION), {}
  local is_shown = tables.set(views.names(publication.columns))
  for _, column in ipairs(publication.existing and publication.existing.columns or {}) do
    comments[column.name] = comments[column.name] or is_shown[column.name] and column.comment and ""
  end
  for name, comment in tables.sorted(comments) do
    local change = "ALTER COLUMN %s SET OPTIONS (description = %s)"
    changes[#changes + 1] = change:format(self:quote(name), self:literal(comment))
  end
  if not changes[1] then
    return nil
  end
  local statement = ("ALTER VIEW %s %s"):format(self:name(publication.view), table.concat(changes, ", "))
  return self:standing_for("-- sent as tables.patch\n" .. statement, function()
    rest.amend(self, { path = rest.view_path(publication.view) }, function(resource)
      local is_changed = false
      for _, field in ipairs(resource.schema and resource.schema.fields or {}) do
        if (field.description or "") ~= (comments[field.name] or "") then
          field.description, is_changed = comments[field.name] or "", true
        end
      end
      return is_changed and { schema = resource.schema } or nil
    end)
    return true
  end)
end

---@param dataset string
---@param own string # the view's dataset
---@return string
function BigQuery:check_authority(dataset, own)
  local note = "-- sent as datasets.patch: check that views of %s can be authorized on %s"
  return self:standing_for(note:format(self:literal(own), self:literal(dataset)), function()
    local _, fault = problems.try(authorization.give, self, dataset, {})
    if fault and fault.code == "accessDenied" then
      if authorization.list(self, dataset)[own] then
        return true
      end
      fault.help = "the view is left as it was, since it could not be authorized again; authorize its whole dataset"
    end
    return not fault or problems.raise(fault)
  end)
end

---@param publication vlroute.Publication
---@return string[]
function BigQuery:publish(publication)
  local statements = { self:define(publication), self:describe_columns(publication) }
  local own, read = authorization.dataset_of(publication.view), authorization.dataset_of(publication.source)
  local kept = publication.protections --[[@as vlroute.BigQueryProtections?]]
  if not (kept and kept.is_authorized) or own == read or kept.wholly[read] == own then
    return statements
  end
  local again = self:authorize(read, authorization.name_of(publication.view))
  return tables.join({ self:check_authority(read, own) }, statements, { again })
end

return BigQuery
