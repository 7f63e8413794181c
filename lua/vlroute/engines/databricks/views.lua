-- Publishing on Databricks: a view's query, its comments and its tags each take statements of their own.
local listing = require("vlroute.engines.cloud.listing")
local tables = require("vlroute.base.tables")
local views = require("vlroute.engines.cloud.views")

---@class vlroute.DatabricksProtections
---@field tags string[] # the view's own, each as 'name' = 'value'
---@field column_tags table<string, string[]> # by column, in lower case
---@field columns string[] # all that it has, in lower case

---@class vlroute.DatabricksViews: vlroute.BulkEngine
---@field fallbacks table<string, string[]>? # what does the same as a statement that a warehouse may refuse
local Databricks = {}

local LONGEST_COMMENT = 4000

local TAGS = "SELECT schema_name, table_name, %s, tag_name, tag_value FROM system.information_schema.%s_tags "
  .. "WHERE catalog_name = $catalog AND schema_name IN ($schemas)"

---@param comment string
---@return string
function Databricks:comment_clause(comment)
  return "COMMENT " .. self:literal(views.fitted(comment, LONGEST_COMMENT))
end

---@param statement string
---@param others string[] # to run if it is refused
---@return string statement
function Databricks:with_fallback(statement, others)
  self.fallbacks = self.fallbacks or {}
  self.fallbacks[statement] = others
  return statement
end

---Databricks' COMMENT ON has TABLE for any relation, and no VIEW. Apache Spark has only the property for a view.
---@param object vlroute.Relation
---@param type "table"|"view"
---@param comment string
---@return string[]
function Databricks:comment(object, type, comment)
  local name, literal = self:name(object), self:literal(views.fitted(comment, LONGEST_COMMENT))
  local statement = ("COMMENT ON TABLE %s IS %s"):format(name, literal)
  local as_property = ("ALTER VIEW %s SET TBLPROPERTIES ('comment' = %s)"):format(name, literal)
  return { type == "view" and self:with_fallback(statement, { as_property }) or statement }
end

---@param columns vlroute.Column[]?
---@return vlroute.Column[]
local function in_lower_case(columns)
  return tables.map(columns or {}, function(column)
    return tables.merge(column, { name = column.name:lower() })
  end)
end

---@param found vlroute.Found[]
function Databricks:add_protections(found)
  local objects = tables.map(found, function(view)
    return view.object
  end)
  local rows = listing.about(self, { TAGS:format("''", "table"), TAGS:format("column_name", "column") }, objects)
  for _, view in ipairs(found) do
    local tags = {}
    for _, row in ipairs(rows[view.object.id] or {}) do
      tables.add_to(tags, row[3]:lower(), self:literal(row[4]) .. " = " .. self:literal(row[5] or ""))
    end
    if next(tags) then
      local columns = views.names(in_lower_case(view.listed.columns))
      view.listed.protections = { tags = tags[""] or {}, column_tags = tags, columns = columns }
      tags[""] = nil
    end
  end
  local unread = tables.filter(found, function(view)
    return not view.listed.sql and not view.listed.mark
  end)
  local texts = self:queries(tables.map(unread, function(view)
    return "SHOW CREATE TABLE " .. self:name(view.object)
  end))
  for i, view in ipairs(unread) do
    view.listed.sql = (texts[i][1] or {})[1] or nil
  end
end

---Only ALTER TABLE tags a view's columns.
---@param engine vlroute.Engine
---@param name string
---@param publication vlroute.Publication
---@return string[]
local function tag_columns(engine, name, publication)
  local protections = publication.protections --[[@as vlroute.DatabricksProtections?]]
  if not protections then
    return {}
  end
  local columns = in_lower_case(publication.columns)
  views.refuse_renaming(tables.merge(publication, { columns = columns }), protections.columns, protections.column_tags)
  return tables.map(columns, function(column)
    local tags, template = protections.column_tags[column.name], "ALTER TABLE %s ALTER COLUMN %s SET TAGS (%s)"
    return tags and template:format(name, engine:quote(column.name), table.concat(tags, ", "))
  end)
end

---A view's column inherits the comment of the column that it shows, so one that is to have none gets an empty one.
---@param publication vlroute.Publication
---@return table<string, string>
local function column_comments(publication)
  local comments = views.column_comments(publication, LONGEST_COMMENT)
  for _, column in ipairs(publication.columns or {}) do
    comments[column.name] = comments[column.name] or column.comment and ""
  end
  return comments
end

---@param name string
---@param comments table<string, string>
---@return string? # nil if there are none
function Databricks:comment_columns(name, comments)
  local items, singles = {}, {}
  for column, comment in tables.sorted(comments) do
    items[#items + 1] = self:quote(column) .. " IS " .. self:literal(comment)
    singles[#items] = ("COMMENT ON COLUMN %s.%s"):format(name, items[#items])
  end
  if not singles[2] then
    return singles[1]
  end
  return self:with_fallback(("COMMENT ON TABLE %s COLUMN (%s)"):format(name, table.concat(items, ", ")), singles)
end

---CREATE VIEW takes no tags, so a view that brings some gets its name only once it has them.
---@param publication vlroute.Publication
---@return string[]
function Databricks:create(publication)
  local view, comments = publication.view, column_comments(publication)
  local columns = views.column_list(self, publication, function(name)
    return comments[name] and " COMMENT " .. self:literal(comments[name]) or ""
  end)
  local rest = ("%s %s AS %s"):format(columns, self:comment_clause(publication.comment), self:view_query(publication))
  if not publication.protections then
    return { "CREATE VIEW " .. self:name(view) .. rest }
  end
  local draft = self:name({ catalog = view.catalog, schema = view.schema, name = "vlroute_draft_" .. view.id })
  local tags = publication.protections.tags
  return tables.join(
    { "CREATE OR REPLACE VIEW " .. draft .. rest },
    { tags[1] and ("ALTER VIEW %s SET TAGS (%s)"):format(draft, table.concat(tags, ", ")) },
    tag_columns(self, draft, publication),
    { ("ALTER VIEW %s RENAME TO %s"):format(draft, self:name(view)) }
  )
end

---Replacing a view would lose its grants, tags and properties. ALTER VIEW keeps those and its old mark, but makes its
---columns afresh. The new mark comes last, so that a view which has it is complete.
---@param publication vlroute.Publication
---@return string[]
function Databricks:publish(publication)
  if not publication.existing then
    return self:create(publication)
  end
  local name = self:name(publication.view)
  return tables.join(
    { ("ALTER VIEW %s AS %s"):format(name, self:view_query(publication)) },
    tag_columns(self, name, publication),
    { self:comment_columns(name, column_comments(publication)) },
    self:comment(publication.view, "view", publication.comment)
  )
end

return Databricks
