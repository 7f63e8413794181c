-- Each view of a model with all that was asked of it: its key, its name, its shape and its grants.
local access = require("vlroute.routing.access")
local checks = require("vlroute.routing.checks")
local problems = require("vlroute.base.problems")
local readonly = require("vlroute.policy.readonly")
local relations = require("vlroute.model.relations")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

---@class vlroute.PublishedView
---@field key string
---@field view vlroute.Relation
---@field shape vlroute.ViewShape # empty for the usual view
---@field grants table<string, string[]>? # principals by privilege; nil only with `grants_error`
---@field grants_error string? # why the hook `grants` has no answer
---@field columns {name: string, type: string}[]? # if it is stored: what a reader got at its last apply, if that is known
---@field is_owners true? # the name is SQLMesh's or dbt's own, so vlroute publishes nothing there

---@param model vlroute.ResolvedModel
---@param view vlroute.ViewName
---@param views vlroute.Views
---@return table
local function asked(model, view, views)
  local route = checks.route(model, view, views)
  if not route.is_published then
    return { grants = {}, is_owners = true }
  end
  local answer, fault = problems.try(access.ask, route, views:group(model))
  local grants = answer and {}
  for privilege, principals in pairs(answer or {}) do
    grants[privilege] = principals[1] and tables.distinct(principals)
  end
  return { grants = grants, grants_error = fault and problems.format(fault):gsub("^error: ", "") }
end

---@param view vlroute.View
---@return table
local function stored(view)
  local grants = {}
  for _, grant in ipairs(view.grants or {}) do
    local is_keyword = not grant.privilege:find("%l") -- as SELECT is, and one of BigQuery's roles is not
    tables.add_to(grants, is_keyword and grant.privilege:lower() or grant.privilege, grant.principal)
  end
  return { grants = grants, is_owners = not view.content or nil }
end

---@param model vlroute.ResolvedModel|vlroute.Snapshot
---@param views vlroute.Views? # for a loaded model. A stored one has its grants as its engine was given them
---@return vlroute.PublishedView[]
return function(model, views)
  return tables.map(model.views --[[@as table[] ]], function(view)
    local entry = views and asked(model --[[@as vlroute.ResolvedModel]], view, views) or stored(view)
    entry.key, entry.view = view.key or view_shapes.MAIN, relations.of(view)
    entry.shape = view.shape and readonly.copy(view.shape) or {}
    return entry
  end)
end
