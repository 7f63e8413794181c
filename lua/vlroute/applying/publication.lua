-- What a view is to be, given its source as the warehouse has it: which columns, with which comments.
local marks = require("vlroute.model.marks")
local models = require("vlroute.model.models")
local snapshots = require("vlroute.model.snapshots")
local tables = require("vlroute.base.tables")
local view_shapes = require("vlroute.model.view_shapes")

local publication = {}

---@param engine vlroute.Engine
---@param view vlroute.View
---@return boolean
function publication.names_columns(engine, view)
  return engine.names_columns or view_shapes.hides(view.shape)
end

---The columns of its source that a view may draw on. Only its own project lets one that hides anything gain a column.
---@param warehouse vlroute.Warehouse
---@param snapshot vlroute.Snapshot
---@param view vlroute.View
---@return vlroute.Column[]? # nil if it names none, or they are not known
function publication.available(warehouse, snapshot, view)
  local source = publication.names_columns(warehouse:engine(view), view) and warehouse:find(snapshots.source(snapshot))
  local columns = source and source.columns or nil
  if not columns or not snapshot.known_columns or not view_shapes.hides(view.shape) then
    return columns
  end
  local known = tables.set(snapshot.known_columns)
  return tables.filter(columns, function(column)
    return known[column.name]
  end)
end

---@param sql string # a user's, which may end in a comment
---@return string
local function enclosed(sql)
  return "(" .. sql .. ((sql:find("%-%-") or sql:find("//") or sql:find("#")) and "\n)" or ")")
end

---@param engine vlroute.Engine
---@param name string
---@param sql string
---@return string
local function computed(engine, name, sql)
  return ("%s AS %s"):format(enclosed(sql), engine:quote(name))
end

---A preview does not know the table's columns. Where this is no SQL it fails, and so shows nothing that it should not.
---@param engine vlroute.Engine
---@param shape vlroute.ViewShape
---@return vlroute.ViewColumn[]
local function all_but(engine, shape)
  local hidden = tables.map(shape.hide or {}, function(name)
    return engine:quote(name)
  end)
  local replaced = tables.map(tables.keys(shape.replace or {}), function(name)
    return not tables.set(shape.hide or {})[name] and computed(engine, name, shape.replace[name]) or nil
  end)
  local sql = (hidden[1] and "* EXCLUDE (" .. table.concat(hidden, ", ") .. ")" or "*")
    .. (replaced[1] and " REPLACE (" .. table.concat(replaced, ", ") .. ")" or "")
  return { { name = "*", type = "", sql = shape.is_lost and "/* not known */" or sql } }
end

---@param names string[]
---@return vlroute.Column[]
function publication.as_columns(names)
  return tables.map(names, function(name)
    return { name = name, type = "" }
  end)
end

---@param engine vlroute.Engine
---@param shape vlroute.ViewShape # one that hides something, and fits its source
---@param available vlroute.Column[]?
---@return vlroute.ViewColumn[]
local function shaped_columns(engine, shape, available)
  if not available and not shape.columns then
    return all_but(engine, shape)
  elseif not available then
    available = publication.as_columns(tables.join(shape.columns, tables.keys(shape.replace or {})))
  end
  local shown, replaced =
    view_shapes.columns({ columns = shape.columns, hide = shape.hide, replace = shape.replace }, available)
  return tables.map(assert(shown), function(column)
    local sql = replaced[column]
    return sql and tables.merge(column, { type = "", sql = computed(engine, column.name, sql) }) or column
  end)
end

---Where a view does not name its columns, they are those that something describes.
---@param warehouse vlroute.Warehouse
---@param snapshot vlroute.Snapshot
---@param shape vlroute.ViewShape
---@return vlroute.Column[]
local function described_columns(warehouse, snapshot, shape)
  local source = warehouse:find(snapshots.source(snapshot))
  if source or not (snapshot.column_comments or shape.column_descriptions) then
    return source and source.columns or models.NONE
  end
  local find = view_shapes.finder(publication.as_columns(shape.hide or {}))
  return publication.as_columns(
    tables.filter(tables.keys(tables.merge(snapshot.column_comments, shape.column_descriptions)), function(name)
      return not find(name)[1]
    end)
  )
end

---@param script vlroute.Script
---@param action vlroute.Action
---@return vlroute.Publication
function publication.of(script, action)
  local warehouse, plan, snapshot = script.warehouse, script.plan, assert(action.snapshot)
  local view = action.object --[[@as vlroute.FormerView]]
  local engine, shape = warehouse:engine(view), view.shape or models.NONE
  local available = publication.available(warehouse, snapshot, view)
  local columns = view_shapes.hides(shape) and shaped_columns(engine, shape, available) or available
  local described = (available or shape.columns) and columns or described_columns(warehouse, snapshot, shape)
  local publisher = { store = script.store_id, environment = plan.stored.name, revision = plan.revisions[snapshot.id] }
  if action.is_old_name then
    publisher.revision = view.revision
  end
  return {
    view = view,
    source = snapshots.source(snapshot),
    columns = columns,
    where = shape.where and enclosed(shape.where),
    column_comments = view_shapes.comments(described, snapshot.column_comments, shape.column_descriptions),
    comment = marks.for_view(publisher, snapshot, view, available),
    secure = engine.facts.has_secure_views and (shape.secure or shape.secure == nil and snapshot.secure) or nil,
    existing = warehouse:find(view),
    protections = plan.protections and plan.protections[view.id],
  }
end

return publication
