-- Authorized views: entries in a dataset's access list, through which a view's readers reach the dataset's tables.
-- A dataset is named "PROJECT.DATASET" here, and a view "PROJECT.DATASET.VIEW".
local problems = require("vlroute.base.problems")
local rest = require("vlroute.engines.bigquery.rest")
local tables = require("vlroute.base.tables")
local tasks = require("vlroute.engines.http.tasks")

local authorization = {}

local UNREADABLE = tables.words("accessDenied notFound")
local TURN_PAUSE = 0.01

---@param object {catalog: string?, schema: string?}
---@return string
function authorization.dataset_of(object)
  return object.catalog .. "." .. object.schema
end

---@param view {catalog: string?, schema: string?, name: string?}
---@return string
function authorization.name_of(view)
  return authorization.dataset_of(view) .. "." .. view.name
end

---@param name string
---@return string container
---@return string last
function authorization.split(name)
  return name:match("^(.*)%.([^.]*)$")
end

---Under a lower version, entries with conditions are not given as they are.
---@param dataset string
---@return vlroute.Request
local function reading(dataset)
  local project, id = authorization.split(dataset)
  return { path = rest.path(project, "datasets", id), query = { accessPolicyVersion = 3 } }
end

---@param access table[]?
---@return table<string, "view"|"dataset">
local function authorized_by(access)
  local found = {}
  for _, entry in ipairs(access or {}) do
    local view, whole = entry.view, entry.dataset and entry.dataset.dataset
    if view then
      found[("%s.%s.%s"):format(view.projectId, view.datasetId, view.tableId)] = "view"
    elseif whole and tables.set(entry.dataset.targetTypes or {})["VIEWS"] then
      found[("%s.%s"):format(whole.projectId, whole.datasetId)] = "dataset"
    end
  end
  return found
end

---The views and whole datasets that are authorized on a dataset; none if this connection may not know.
---@param engine vlroute.BigQueryCalls
---@param dataset string
---@return table<string, "view"|"dataset">
function authorization.list(engine, dataset)
  local resource, fault = problems.try(engine.call, engine, reading(dataset))
  if fault and not UNREADABLE[fault.code] then
    problems.raise(fault)
  end
  return authorized_by(resource and resource.access)
end

---The list is saved even if it names the views already, since a view that has changed must be authorized again.
---@param engine vlroute.BigQueryCalls
---@param dataset string
---@param views table<string, true> # with none, it only shows that the list may be saved
local function save(engine, dataset, views)
  rest.amend(engine, reading(dataset), function(resource)
    if not resource.access then
      engine:fail(("the access list of %s is hidden from this connection"):format(dataset))
    end
    local authorized, is_needed = authorized_by(resource.access), not next(views)
    for view in tables.sorted(views) do
      local container, name = authorization.split(view)
      local project, id = authorization.split(container)
      is_needed = is_needed or not authorized[container]
      if not authorized[container] and not authorized[view] then
        table.insert(resource.access, { view = { projectId = project, datasetId = id, tableId = name } })
      end
    end
    return is_needed and { access = resource.access } or nil
  end)
end

---@class vlroute.AuthorizationQueue
---@field waiting table<string, true>
---@field is_busy boolean?
---@field is_proven boolean? # this connection has saved the dataset's list

---Authorizes views; or with none, fails unless it could. A dataset takes only five changes in ten seconds, so tasks
---take turns, and each sends along the views of those that wait.
---@param engine vlroute.BigQueryCalls
---@param dataset string
---@param views string[]
function authorization.give(engine, dataset, views)
  engine.queues = engine.queues or {}
  local queue = engine.queues[dataset] or { waiting = {} }
  engine.queues[dataset] = queue
  for _, view in ipairs(views) do
    queue.waiting[view] = true
  end
  while queue.is_busy do
    tasks.sleep(TURN_PAUSE)
  end
  local is_done = views[1] ~= nil or queue.is_proven
  for _, view in ipairs(views) do
    is_done = is_done and not queue.waiting[view]
  end
  if is_done then
    return
  end
  local batch = tables.merge(queue.waiting)
  queue.is_busy = true
  local ok, failure = pcall(save, engine, dataset, batch)
  queue.is_busy, queue.is_proven = false, queue.is_proven or ok and not next(batch)
  for view in pairs(ok and batch or tables.set(views)) do
    queue.waiting[view] = nil
  end
  if not ok then
    error(failure, 0)
  end
end

return authorization
