-- What a policy asks of a view beyond its name, and the columns and comments that follow from that.
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local view_shapes = {}

---@class vlroute.ViewShape
---@field columns string[]? # the only ones to show, in this order
---@field hide string[]? # sorted
---@field replace table<string, string>? # by column, the SQL that stands for it
---@field where string?
---@field description string?
---@field column_descriptions table<string, string>? # over the model's
---@field secure boolean?
---@field is_lost true? # it was recovered from a mark, which does not say what it hides

---One of a model's views, as the hook `views` chose it. What it leaves out is as for the usual view.
---@class vlroute.ChosenView
---@field key string? # nil for "main"
---@field catalog string?
---@field schema string?
---@field name string?
---@field shape vlroute.ViewShape?

---The key of the view that a model has unless a policy says otherwise. Records leave it out.
view_shapes.MAIN = "main"

---Does it keep a column or a row from its readers? Such a view names its columns on every engine.
---@param shape vlroute.ViewShape?
---@return boolean
function view_shapes.hides(shape)
  return shape ~= nil and (shape.columns or shape.hide or shape.replace or shape.where or shape.is_lost) ~= nil
end

---Finds columns by the names that people give them, which are often not in the engine's case.
---@param columns vlroute.Column[]
---@return fun(name: string): vlroute.Column[] # every one of that name in any case; one in the very case comes first
function view_shapes.finder(columns)
  local by_name = {}
  for _, column in ipairs(columns) do
    tables.add_to(by_name, resolver.fold(column.name, "lower"), column)
  end
  return function(name)
    local found = by_name[resolver.fold(name, "lower")] or {}
    for i = 2, #found do
      if found[i].name == name then
        found[1], found[i] = found[i], found[1]
      end
    end
    return found
  end
end

---@param shape vlroute.ViewShape
---@return fun(column: string): boolean # a shape means a column in every case of its name
function view_shapes.shows(shape)
  local named = {}
  for _, name in ipairs(shape.columns or shape.hide or {}) do
    named[resolver.fold(name, "lower")] = true
  end
  return function(column)
    return (named[resolver.fold(column, "lower")] ~= nil) == (shape.columns ~= nil)
  end
end

---May a view lose a column by this change of its shape?
---@param before vlroute.ViewShape?
---@param after vlroute.ViewShape?
---@return boolean
function view_shapes.narrows(before, after)
  before, after = before or {}, after or {}
  local was_shown, is_shown = view_shapes.shows(before), view_shapes.shows(after)
  local lost = tables.filter(before.columns or after.hide or {}, function(name)
    return was_shown(name) and not is_shown(name)
  end)
  return lost[1] ~= nil or after.columns ~= nil and before.columns == nil
end

---@param shape vlroute.ViewShape
---@param available vlroute.Column[]
---@return string? # about the first column that it names in vain
local function find_lacking(shape, available)
  local find = view_shapes.finder(available)
  for _, field in ipairs({ "columns", "hide", "replace", "column_descriptions" }) do
    local given = shape[field] or {}
    for _, name in ipairs(given[1] and given or tables.keys(given)) do
      if not find(name)[1] then
        local names = {}
        for _, column in ipairs(available) do
          names[column.name:lower()] = true
        end
        local meant = wording.nearest(name, names)
        local hint = meant and (" (it has %s)"):format(meant) or ""
        return ("`%s` names the column %s, which its table lacks%s"):format(field, name, hint)
      end
    end
  end
end

---The columns of a view. What is hidden or replaced is so in every case of its name.
---@param shape vlroute.ViewShape
---@param available vlroute.Column[] # its source's
---@return vlroute.Column[]? shown
---@return table<vlroute.Column, string>|string replaced # the SQL for some of those; or why there can be no such view
function view_shapes.columns(shape, available)
  local fault = find_lacking(shape, available)
  if fault then
    return nil, fault
  end
  local find, hidden, replaced = view_shapes.finder(available), {}, {}
  for _, name in ipairs(shape.hide or {}) do
    hidden = tables.merge(hidden, tables.set(find(name)))
  end
  for name, sql in tables.sorted(shape.replace or {}) do
    for _, column in ipairs(find(name)) do
      replaced[column] = column.name == name and sql or replaced[column] or sql
    end
  end
  local shown = shape.columns and tables.map(shape.columns, function(name)
    return find(name)[1]
  end) or tables.filter(available, function(column)
    return not hidden[column]
  end)
  if not shown[1] then
    return nil, "`hide` leaves no column"
  end
  return shown, replaced
end

---@param columns vlroute.Column[] # a view's, with the comments that they have in its source
---@param ... table<string, string>? # comments by name; later ones win, and an empty one takes a comment away
---@return {name: string, comment: string}[]
function view_shapes.comments(columns, ...)
  local given, find = {}, nil
  for i = 1, select("#", ...) do
    for name, comment in tables.sorted(select(i, ...) or {}) do
      find = find or view_shapes.finder(columns)
      given[find(name)[1] or name] = comment
    end
  end
  return tables.map(columns, function(column)
    local comment = given[column] or column.comment
    return comment and comment:find("%S") and { name = column.name, comment = (comment:gsub("\0", "")) } or nil
  end)
end

return view_shapes
