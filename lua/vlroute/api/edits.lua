-- Plans only the part of the models that some edited files can affect.
--
-- When a plan has nothing to do, the cache keeps an outline: each file's hash, and which model reads which. While the
-- settings and the store stay the same, only edited models and their descendants can have anything to do. That holds
-- as long as an edit gives and takes no name; for any other, and for anything to report, the whole plan is made.
local cache = require("vlroute.api.cache")
local graph = require("vlroute.model.graph")
local models = require("vlroute.model.models")
local planner = require("vlroute.api.planner")
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")

local edits = {}

---Files are numbered through all the loaded projects, and models in the plan's order.
---@class vlroute.Outline
---@field hashes string[] # of each file
---@field ids string[] # of each model
---@field files (integer|false)[] # each model's; false if its project is not loaded
---@field parents integer[][] # each model's
---@field keepers integer[] # the models that have old names kept

---A user's hook may remember the models that it has seen, so it must see them all.
---@param projects vlroute.Projects
---@param depends_on string[]
---@return vlroute.Shelf? # nil if these projects cannot be planned in part
---@return string[] key
---@return string[] hashes # of their files
local function shelf_of(projects, depends_on)
  local key, hashes = tables.join(depends_on), {}
  for _, source in ipairs(projects.opened) do
    if not source.only then
      return nil, key, hashes
    end
    table.insert(key, resolver.hash(source.paths))
    tables.extend(hashes, source:hashes())
  end
  return not projects:has_users_policies() and cache.shelf(projects, "outline") or nil, key, hashes
end

---@param projects vlroute.Projects
---@param depends_on string[] # the options and the store's records
---@param plan vlroute.Plan # after which there is nothing to do, and nothing to warn of
function edits.keep_outline(projects, depends_on, plan)
  local shelf, key, hashes = shelf_of(projects, depends_on)
  if not shelf then
    return
  end
  local file_numbers, count = {}, 0
  for i, source in ipairs(projects.opened) do
    local by_path = {}
    for _, path in ipairs(source.paths) do
      count = count + 1
      by_path[path] = count
    end
    file_numbers[projects.config.projects[i].id] = by_path
  end
  local outline, numbers = { hashes = hashes, ids = {}, files = {}, parents = {} }, {}
  ---@param id string|false
  local function number_of(id)
    return numbers[id]
  end
  for i, snapshot in ipairs(plan.order) do
    numbers[snapshot.id], outline.ids[i] = i, snapshot.id
    outline.files[i] = (file_numbers[snapshot.project_id] or models.NONE)[snapshot.path] or false
    outline.parents[i] = tables.map(snapshot.parents or models.NONE, number_of)
  end
  outline.keepers = tables.map(tables.values(plan.former), function(view)
    return number_of(view.model)
  end)
  shelf.put(key, outline)
end

---@param outline vlroute.Outline
---@param edited table<integer, true> # files
---@return integer[] # their models, and all that read those however indirectly
local function reached_by(outline, edited)
  local reached, is_reached = {}, {}
  for model, parents in ipairs(outline.parents) do
    is_reached[model] = edited[outline.files[model]]
    for i = 1, #parents do
      is_reached[model] = is_reached[model] or is_reached[parents[i]]
    end
    reached[#reached + 1] = is_reached[model] and model or nil
  end
  return reached
end

---Adds what it takes to resolve some models: all that they read, and whatever shares a file with one of these.
---@param outline vlroute.Outline
---@param waiting integer[] # those models; it is used up
---@return string[] ids
---@return table<integer, true> files
local function with_ancestors(outline, waiting)
  local by_file, ids, files, is_taken = {}, {}, {}, {}
  for model, file in pairs(outline.files) do
    tables.add_to(by_file, file, model)
  end
  while waiting[1] do
    local model = table.remove(waiting)
    local file = outline.files[model]
    if not is_taken[model] then
      is_taken[model], ids[#ids + 1] = true, outline.ids[model]
      tables.extend(waiting, outline.parents[model])
    end
    if file and not files[file] then
      files[file] = true
      tables.extend(waiting, by_file[file])
    end
  end
  return ids, files
end

---@param projects vlroute.Projects
---@param outline vlroute.Outline
---@param edited table<integer, true> # files
---@return integer[] # the models that those files now name in their queries
local function now_read(projects, outline, edited)
  local named, read = {}, {}
  for _, model in ipairs(projects:part(edited, outline.ids):route()) do
    for _, reference in ipairs(model.references or models.NONE) do
      named[graph.qualify(model, reference)] = true
    end
  end
  for model, id in ipairs(outline.ids) do
    read[#read + 1] = named[id] and model or nil
  end
  return read
end

---All that a model means to those that do not read it: the names that it takes up, and the gateway that it uses.
---@param snapshot vlroute.Snapshot
---@return table
local function footprint(snapshot)
  return {
    project = snapshot.project_id,
    gateway = snapshot.gateway,
    route = snapshot.route,
    chosen_views = snapshot.chosen_views,
    is_external = models.is_external(snapshot),
    has_table = snapshot.table ~= nil,
    views = tables.map(snapshot.views, function(view)
      return view.id
    end),
  }
end

---A name that is new to a query, and is no model's own, may be the published name of one outside the part.
---@param before vlroute.Snapshot
---@param after vlroute.Snapshot
---@return boolean
local function has_sure_parents(before, after)
  local known = {}
  for i, parent in ipairs(before.parents or models.NONE) do
    known[before.references[i]] = parent
  end
  for i, parent in ipairs(after.parents or models.NONE) do
    local reference = after.references[i]
    if parent ~= graph.qualify(after, reference) and parent ~= known[reference] then
      return false
    end
  end
  return true
end

---@param plan vlroute.Plan # of a part
---@return boolean # true if the rest of the models can make no difference to it, nor it to them
local function stands_alone(plan)
  for _, id in ipairs(plan.changed) do
    local before, after = plan.stored.snapshots[id], plan.snapshots[id]
    local is_in_place = before and after and tables.equal(footprint(before), footprint(after))
    if not is_in_place or not has_sure_parents(before, after) then
      return false
    end
  end
  return not plan.demotions[1] and not plan.stored.journal and not plan.stored.rebuild
end

---@param projects vlroute.Projects
---@param depends_on string[] # as for `keep_outline`
---@param store vlroute.Store
---@param now integer
---@return vlroute.Plan? # with the actions of the whole plan, but only some of its models; nil if that must be made
function edits.plan(projects, depends_on, store, now)
  local shelf, key, hashes = shelf_of(projects, depends_on)
  local outline = shelf and shelf.get(key) --[[@as vlroute.Outline?]]
  if not outline then
    return nil
  end
  local edited = {}
  for file, hash in ipairs(hashes) do
    edited[file] = hash ~= outline.hashes[file] or nil
  end
  local reached = reached_by(outline, edited)
  local ids, files = with_ancestors(outline, tables.join(reached, now_read(projects, outline, edited), outline.keepers))
  local part = projects:part(tables.merge(files, edited), outline.ids, ids)
  local plan = problems.try(function()
    local made, _, objections = planner.apply(part, store, now)
    return not objections[1] and made
  end)
  return plan and not part.report.warnings[1] and stands_alone(plan) and plan or nil
end

return edits
