-- Judges a published view by what the warehouse lists.
local marks = require("vlroute.model.marks")
local models = require("vlroute.model.models")
local publication = require("vlroute.applying.publication")
local relations = require("vlroute.model.relations")
local snapshots = require("vlroute.model.snapshots")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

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

---Does a name in a view's text mean this relation? An engine may leave out the parts that go without saying.
---@param reference vlroute.Reference
---@param relation vlroute.Relation
---@return boolean
function health.is_named(reference, relation)
  local read = relations.from_key(reference.key)
  read.catalog, read.schema = read.catalog or relation.catalog, read.schema or relation.schema
  return relations.key(read, "lower") == relations.key(relation, "lower")
end

---Engines reformat a view's text, so this asks only whether it reads the source, and ends there unless it has a filter.
---@param text string
---@param source vlroute.Relation
---@param shape vlroute.ViewShape
---@param engine vlroute.Engine
---@return boolean
local function reads_as_asked(text, source, shape, engine)
  local found = sql.references(text, engine.dialect.syntax) or {}
  local last = found[#found]
  if not last or text:find("^[%s;)]*$", last.last + 1) and #found == 1 and shape.where then
    return false
  elseif shape.where then
    return tables.filter(found, function(reference)
      return health.is_named(reference, source)
    end)[1] ~= nil
  end
  return (#found == 1 or shape.replace ~= nil)
    and text:find("^[%s;)]*$", last.last + 1) ~= nil
    and health.is_named(last, source)
end

---@param listed vlroute.Listed # a view
---@param shape vlroute.ViewShape
---@param available vlroute.Column[]?
---@return string? # a column that it shows, and should not
local function find_exposed(listed, shape, available)
  local shown = listed.columns and available and view_shapes.hides(shape) and view_shapes.columns(shape, available)
  if not shown then
    return nil
  end
  local find = view_shapes.finder(shown)
  for _, column in ipairs(listed.columns) do
    if not find(column.name)[1] then
      return column.name
    end
  end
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
  local is_twin = view ~= own and marks.is_on(mark, own) -- two catalogs over one metastore
  local shape, available = view.shape or models.NONE, publication.available(warehouse, snapshot, view)
  if not is_twin and not (marks.is_on(mark, view) and marks.has_content(mark, view.content)) then
    return "repointed", "it is not the version that was last published"
  elseif shape.is_lost then
    return nil
  elseif listed.sql and not reads_as_asked(listed.sql, source, shape, warehouse:engine(view)) then
    return "repointed",
      ("it no longer reads just %s%s"):format(relations.show(source), shape.where and ", through its filter" or "")
  elseif not beneath and not warehouse:catalog(source).fault then
    return "broken", ("%s is gone"):format(relations.show(source))
  elseif available and mark.columns ~= marks.columns(available) then
    return "broken", ("the columns of %s have changed"):format(relations.show(source))
  end
  local exposed = find_exposed(listed, shape, available)
  return exposed and "repointed", exposed and ("it shows the column %s, which it should hide"):format(exposed)
end

---Where a publish takes several statements, a view can have its mark and not yet its columns' comments.
---@param warehouse vlroute.Warehouse # has surveyed the view, which is there, and its source
---@param snapshot vlroute.Snapshot
---@param view vlroute.View
---@return boolean
function health.lacks_comments(warehouse, snapshot, view)
  local find, shape = view_shapes.finder(assert(warehouse:find(view)).columns or {}), view.shape or models.NONE
  local available = publication.available(warehouse, snapshot, view) or {}
  for _, wanted in ipairs(view_shapes.comments(available, snapshot.column_comments, shape.column_descriptions)) do
    local column = find(wanted.name)[1]
    if column and not column.comment then
      return true
    end
  end
  return false
end

return health
