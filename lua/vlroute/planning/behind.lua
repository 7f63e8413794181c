-- Tells a store that is behind the warehouse: an old copy, or one from a backup, finds views that it never published.
local marks = require("vlroute.model.marks")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")

local behind = {}

behind.HELP = "use the latest copy of the store; if that is lost, run `vlroute state adopt` with every project loaded"

---What a store knows of a view.
---@class vlroute.KnownView
---@field id string
---@field revision integer?
---@field content string? # if it is sure that this is what it last published

---Was a view published later than a store's record of it?
---@param mark vlroute.Mark # of the same store and environment
---@param known vlroute.KnownView
---@return boolean
function behind.is_later(mark, known)
  if not marks.is_on(mark, known) then -- it was published through another name for its catalog
    return false
  end
  local has_later_revision = known.revision and mark.revision and mark.revision > known.revision
  return has_later_revision or (known.content ~= nil and not marks.has_content(mark, known.content))
end

---@param stored vlroute.Environment
---@return fun(mark: vlroute.Mark, view: vlroute.Object): boolean is_later # than the environment's record, or it has none
function behind.judge(stored)
  local views, holders = snapshots.index(stored.snapshots)
  local pending = stored.journal and stored.journal.views or {}
  return function(mark, view)
    local holder, former = holders[view.id], stored.former[view.id]
    if not holder and not former then
      return marks.is_on(mark, view)
    end
    local content = holder and not pending[view.id] and views[view.id].content or nil
    return behind.is_later(mark, { id = view.id, revision = (holder or former).revision, content = content })
  end
end

---@param view vlroute.Object
---@param mark vlroute.Mark
---@param projects table<string, any>? # by id: those that the store knows
---@return string
function behind.note(view, mark, projects)
  local project = mark.long and mark.long.project or marks.project_among(mark, projects)
  return ("%s: %s has published it since"):format(
    relations.show(view),
    project and ("project %s"):format(project) or "another project"
  )
end

return behind
