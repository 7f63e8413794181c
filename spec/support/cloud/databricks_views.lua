-- The Databricks stand-in's views: their comments, tags and properties, and who has been granted what.
local Warehouse = require("spec.support.cloud.warehouse")
local grammar = require("spec.support.cloud.grammar")
local tables = require("vlroute.base.tables")

local views = {}

local LONGEST_COMMENT = 4000

local function checked(comment)
  if comment and utf8.len(comment) > LONGEST_COMMENT then
    grammar.fail("failed", "a comment may have %d characters", LONGEST_COMMENT)
  end
  return comment
end

local function read_pairs(warehouse, options, into)
  for _, option in ipairs(options or {}) do
    local found = grammar.one_of({ "key = value" }, option, warehouse.dialect)
    into[found.key] = found.value
  end
  return into
end

-- A column inherits its source's comment. ALTER VIEW makes the columns afresh: here, at the worst, without their tags.
function views.define(warehouse, found, names, old)
  local kept, notes = found.ALTER and old or {}, {}
  for _, name in ipairs(names) do
    notes[name] = warehouse.last_read and warehouse.last_read.notes[name]
  end
  for i, item in ipairs(found.columns or {}) do
    local comment = grammar.one_of({ "name [COMMENT comment]" }, item, warehouse.dialect).comment
    notes[names[i]] = checked(comment) or notes[names[i]]
  end
  return {
    notes = notes,
    comment = checked(found.comment) or kept.comment,
    grants = kept.grants or {},
    tags = { [""] = kept.tags and kept.tags[""] },
    properties = kept.properties or read_pairs(warehouse, found.options, {}),
  }
end

local function comment(warehouse, found)
  local is_property = found.TBLPROPERTIES
  local type = is_property and "view" or warehouse.options.is_old and "table" or nil
  warehouse:object(found.name, type).comment =
    checked(is_property and read_pairs(warehouse, found.options, {}).comment or found.comment)
end

local function comment_column(warehouse, found)
  local name, object = table.remove(found.name), warehouse:object(found.name)
  object.notes[warehouse:column(Warehouse.names_of(object.columns), { { value = name } })] = checked(found.comment)
end

local function comment_columns(warehouse, found)
  if warehouse.options.is_old then
    grammar.fail("syntax", "Syntax error at or near 'COLUMN'")
  end
  for _, item in ipairs(found.columns) do
    local one = grammar.one_of({ "name IS comment" }, item, warehouse.dialect)
    comment_column(warehouse, { name = tables.join(found.name, one.name), comment = one.comment })
  end
end

local function set_tags(warehouse, found)
  local view = warehouse:object(found.name, "view")
  local column = found.column and warehouse:column(Warehouse.names_of(view.columns), { { value = found.column[1] } })
  view.tags[column or ""] = read_pairs(warehouse, found.options, view.tags[column or ""] or {})
end

local function describe(warehouse, found)
  local object = warehouse:object(found.name)
  local rows = tables.map(object.columns, function(column)
    return { column[1], column[2], object.notes[column[1]] or false }
  end)
  return tables.extend(rows, { { "# Clustering Information", "", "" }, { "# col_name", "data_type", "comment" } })
end

local function show_create(warehouse, found)
  return { { warehouse:object(found.name).statement } }
end

local function grant(privilege)
  return function(warehouse, found)
    if #found.name ~= (found.VIEW and 3 or found.SCHEMA and 2 or 1) then
      grammar.fail("syntax", "a name has the wrong number of parts")
    end
    warehouse:set_grant(found.name, found.principal, privilege, found.GRANT and "NO")
  end
end

views.FORMS = {
  { "create", "CREATE [OR REPLACE] VIEW name [columns] [COMMENT comment] [TBLPROPERTIES options] AS rest" },
  { "alter_view", "ALTER VIEW name AS rest" },
  { "rename", "ALTER VIEW name RENAME TO new_name" },
  { set_tags, "ALTER VIEW name SET TAGS options" },
  { set_tags, "ALTER TABLE name ALTER COLUMN column SET TAGS options" },
  { comment, "COMMENT ON TABLE name IS comment" },
  { comment, "ALTER VIEW name SET TBLPROPERTIES options" },
  { comment_column, "COMMENT ON COLUMN name IS comment" },
  { comment_columns, "COMMENT ON TABLE name COLUMN columns" },
  { describe, "DESCRIBE TABLE name" },
  { show_create, "SHOW CREATE TABLE name" },
}
for privilege, targets in pairs({
  SELECT = "VIEW SCHEMA CATALOG",
  APPLY_TAG = "VIEW",
  USE_SCHEMA = "SCHEMA CATALOG",
  USE_CATALOG = "CATALOG",
}) do
  for target in targets:gmatch("%S+") do
    local middle = ("%s ON %s name"):format(privilege:gsub("_", " "), target)
    table.insert(views.FORMS, { grant(privilege), "GRANT " .. middle .. " TO principal" })
    table.insert(views.FORMS, { grant(privilege), "REVOKE " .. middle .. " FROM principal" })
  end
end

-- Lists the grants that an object has, and those that it inherits.
local function add_grants(add, holders, ...)
  for origin, holder in pairs(holders) do
    for grantee, privilege in Warehouse.grants_of(holder) do
      add({ privilege, grantee, origin, ... })
    end
  end
end

local function tags_view(columns, is_of_columns)
  return {
    columns = "schema_name table_name tag_name tag_value " .. columns,
    fill = function(add, schemas)
      Warehouse.each_object(schemas, function(schema, name, object)
        for column, tags in pairs(object.tags or {}) do
          for tag, value in pairs((column ~= "") == is_of_columns and tags or {}) do
            add({ schema, name, tag, value, column })
          end
        end
      end)
    end,
  }
end

views.INFORMATION = {
  table_tags = tags_view("", false),
  column_tags = tags_view("column_name", true),
  table_privileges = {
    columns = "privilege_type grantee inherited_from table_schema table_name",
    fill = function(add, schemas, _, catalog)
      Warehouse.each_object(schemas, function(schema, name, object)
        add_grants(add, { NONE = object, SCHEMA = schemas[schema], CATALOG = catalog }, schema, name)
      end)
    end,
  },
  schema_privileges = {
    columns = "privilege_type grantee inherited_from schema_name",
    fill = function(add, schemas, _, catalog)
      for name, schema in pairs(schemas) do
        add_grants(add, { NONE = schema, CATALOG = catalog }, name)
      end
    end,
  },
  catalog_privileges = {
    columns = "privilege_type grantee inherited_from",
    fill = function(add, _, _, catalog)
      add_grants(add, { NONE = catalog })
    end,
  },
}

return views
