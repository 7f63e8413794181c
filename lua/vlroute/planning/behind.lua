-- Tells a store that is behind the warehouse: an old copy, or one from a backup, finds views that it never published.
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
  if mark.view ~= known.id then -- it was published through another name for its catalog
    return false
  end
  local has_later_revision = known.revision and math.type(mark.revision) and mark.revision > known.revision
  return has_later_revision or (known.content ~= nil and mark.content ~= known.content)
end

---@param stored vlroute.Environment
---@return fun(mark: vlroute.Mark, view: vlroute.Object): boolean is_later # than the environment's record, or it has none
function behind.judge(stored)
  local views, holders = snapshots.index(stored.snapshots)
  local pending = stored.journal and stored.journal.views or {}
  return function(mark, view)
    local holder, former = holders[view.id], stored.former[view.id]
    if not holder and not former then
      return mark.view == view.id
    end
    local content = holder and not pending[view.id] and views[view.id].content or nil
    return behind.is_later(mark, { id = view.id, revision = (holder or former).revision, content = content })
  end
end

---@param view vlroute.Object
---@param mark vlroute.Mark
---@return string
function behind.note(view, mark)
  return ("%s: project %s has published it since"):format(relations.show(view), tostring(mark.project))
end

return behind
