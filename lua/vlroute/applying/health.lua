-- Judges a published view by what the warehouse lists.
local marks = require("vlroute.model.marks")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")

local health = {}

---@alias vlroute.Ailment "missing"|"repointed"|"broken"|"foreign"|"unmarked"

---What a view reads, as the gateway that publishes it sees it. The table's own gateway may not be loaded.
---@param snapshot vlroute.Snapshot
---@param view vlroute.Object
---@return vlroute.Object
function health.source(snapshot, view)
  local source = snapshots.source(snapshot)
  return source.gateway == view.gateway and source
    or tables.merge(source, { gateway = view.gateway, connection = view.connection })
end

---Engines reformat a view's text, so this asks only whether it reads the source and ends there.
---@param text string
---@param source vlroute.Relation
---@param engine vlroute.Engine
---@return boolean
local function reads_only(text, source, engine)
  local found = sql.references(text, engine.dialect.syntax)
  if not found or #found ~= 1 or not text:find("^[%s;)]*$", found[1].last + 1) then
    return false
  end
  local read = relations.from_key(found[1].key)
  read.catalog, read.schema = read.catalog or source.catalog, read.schema or source.schema
  return relations.key(read, "lower") == relations.key(source, "lower")
end

---@param warehouse vlroute.Warehouse # has surveyed the view and its source
---@param snapshot vlroute.Snapshot
---@param view vlroute.View # the snapshot's own, or an old name of it
---@param store_id string?
---@param environment string
---@return vlroute.Ailment?
---@return string? detail
function health.of_view(warehouse, snapshot, view, store_id, environment)
  local listed, source = warehouse:find(view), snapshots.source(snapshot)
  if not listed then
    return "missing", "the view is gone"
  end
  local ailment, detail = marks.whose_else(listed, store_id, environment)
  if ailment then
    return ailment, detail
  end
  local mark, beneath = assert(listed.mark), warehouse:find(source)
  local own = snapshots.view(snapshot.views, view.key) or view
  local is_twin = view ~= own and mark.view == own.id -- two catalogs over one metastore
  if not is_twin and (mark.view ~= view.id or mark.content ~= view.content) then
    return "repointed", "it is not the version that was last published"
  elseif listed.sql and not reads_only(listed.sql, source, warehouse:engine(view)) then
    return "repointed", ("it no longer reads just %s"):format(relations.show(source))
  elseif not beneath and not warehouse:catalog(source).fault then
    return "broken", ("%s is gone"):format(relations.show(source))
  elseif beneath and beneath.columns and mark.columns ~= marks.columns(beneath.columns) then
    return "broken", ("the columns of %s have changed"):format(relations.show(source))
  end
end

return health
