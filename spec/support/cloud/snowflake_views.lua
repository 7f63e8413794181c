-- The Snowflake stand-in's views: what CREATE VIEW may say of them, what GET_DDL gives, and who has been granted what.
-- The role may not see a policy or a tag of the schema HIDDEN.
local Warehouse = require("spec.support.cloud.warehouse")
local grammar = require("spec.support.cloud.grammar")
local tables = require("vlroute.base.tables")

local views = {}

local COLUMN_CLAUSES = {
  "COMMENT comment",
  "WITH MASKING POLICY name [USING columns]",
  "WITH PROJECTION POLICY name",
  "WITH TAG options",
}
local VIEW_CLAUSES = {
  "COPY GRANTS",
  "COMMENT = comment",
  "WITH ROW ACCESS POLICY name ON columns",
  "WITH AGGREGATION POLICY name [ENTITY KEY columns]",
  "WITH JOIN POLICY name [ALLOWED JOIN KEYS columns]",
  "WITH TAG options",
}
local BEGINS_CLAUSE = tables.words("WITH COMMENT COPY")

local function as_shown(warehouse, tokens, found)
  local text = warehouse.sql:sub(tokens[1].first, tokens[#tokens].last)
  if not text:find("%.HIDDEN%.") then
    return text
  end
  return found.TAG and "WITH TAG (UNKNOWN_TAG='#UNKNOWN_VALUE')" or text:gsub("POLICY .*", "POLICY #unknown_policy")
end

-- Gives what the clauses say, with the policies and tags among them as `guards`.
local function read_clauses(warehouse, tokens, forms, names)
  local clauses, said = {}, { guards = {} }
  for i, token in ipairs(tokens) do
    clauses[#clauses + 1] = (i == 1 or BEGINS_CLAUSE[token.keyword] and tokens[i - 1].keyword ~= ".") and {} or nil
    table.insert(clauses[#clauses], token)
  end
  for _, clause in ipairs(clauses) do
    local found = grammar.one_of(forms, clause, warehouse.dialect)
    for _, argument in ipairs(found.columns or {}) do
      warehouse:column(names, argument)
    end
    said.comment, said.copies_grants = found.comment or said.comment, found.GRANTS or said.copies_grants
    said.guards[#said.guards + 1] = found.WITH and as_shown(warehouse, clause, found)
  end
  return said
end

-- Whatever the statement does not say, the new view does not have.
function views.define(warehouse, found, names, old)
  local own = read_clauses(warehouse, found.clauses or {}, VIEW_CLAUSES, names)
  local view = { comment = own.comment, is_secure = found.SECURE, guards = { [""] = own.guards }, notes = {} }
  view.grants = own.copies_grants and old and old.grants or {}
  for i, item in ipairs(found.columns or {}) do
    local said = read_clauses(warehouse, tables.slice(item, 2, #item), COLUMN_CLAUSES, names)
    view.notes[names[i]], view.guards[names[i]] = said.comment, said.guards[1] and said.guards
  end
  return view
end

local function quoted(name)
  return name:find("^[%u_][%u%d_]*$") and name or '"' .. name:gsub('"', '""') .. '"'
end

local function literal(text)
  return "'" .. text:gsub("[\\']", "%0%0") .. "'"
end

function views.get_ddl(warehouse, arguments)
  local parts = grammar.name(grammar.tokens(arguments[2][1].value, warehouse.dialect), 1, warehouse.dialect)
  local view = warehouse:object(parts, arguments[1][1].value:lower())
  local columns = tables.map(view.columns, function(column)
    local note = view.notes[column[1]]
    local words = tables.join(
      { quoted(column[1]) },
      view.guards[column[1]] or {},
      { note and "COMMENT " .. literal(note) }
    )
    return "\n\t" .. table.concat(words, " ")
  end)
  return ("create or replace %sview %s(%s\n) %s as %s;"):format(
    view.is_secure and "secure " or "",
    table.concat(tables.map(parts, quoted), "."),
    table.concat(columns, ","),
    table.concat(tables.join(view.guards[""], { view.comment and "COMMENT=" .. literal(view.comment) }), "\n"),
    view.query
  )
end

-- A database role is kept as DATABASE.NAME after a tab.
local function grant(parts, privilege, is_database_role)
  return function(warehouse, found)
    if #found.name ~= parts or #found.grantee ~= (is_database_role and 2 or 1) then
      grammar.fail("syntax", "a name has the wrong number of parts")
    elseif is_database_role and found.grantee[1] ~= found.name[1] then
      grammar.fail("failed", "a database role has privileges only in its own database")
    end
    local grantee = (is_database_role and "\t" or "") .. table.concat(found.grantee, ".")
    warehouse:set_grant(found.name, grantee, privilege, found.TO and (found.OPTION and "YES" or "NO"))
  end
end

views.FORMS = {}
for what, parts in pairs({ ["USAGE ON DATABASE"] = 1, ["USAGE ON SCHEMA"] = 2, ["SELECT ON VIEW"] = 3 }) do
  for _, kind in ipairs({ "ROLE", "DATABASE ROLE" }) do
    local action = grant(parts, what:match("%u+"), kind ~= "ROLE")
    table.insert(views.FORMS, { action, ("GRANT %s name TO %s grantee [WITH GRANT OPTION]"):format(what, kind) })
    table.insert(views.FORMS, { action, ("REVOKE %s name FROM %s grantee"):format(what, kind) })
  end
end

local function add_grants(add, holder, ...)
  add({ "OWNERSHIP", "DEPLOYER", "ROLE", "YES", ... })
  for grantee, privilege, is_grantable in Warehouse.grants_of(holder) do
    add({ privilege, grantee:match("^\t?(.*)"), grantee:find("^\t") and "DATABASE_ROLE" or "ROLE", is_grantable, ... })
  end
end

local GRANT_COLUMNS = "privilege_type grantee granted_to is_grantable "

views.TABLE_PRIVILEGES = {
  columns = GRANT_COLUMNS .. "table_schema table_name",
  fill = function(add, schemas)
    Warehouse.each_object(schemas, function(schema, name, object)
      add_grants(add, object, schema, name)
    end)
  end,
}

-- It covers the whole account.
views.OBJECT_PRIVILEGES = {
  columns = GRANT_COLUMNS .. "object_type object_name object_catalog object_schema",
  fill = function(add, _, warehouse)
    for database, catalog in pairs(warehouse.catalogs) do
      add_grants(add, catalog, "DATABASE", database)
      for name, schema in pairs(catalog.schemas) do
        add_grants(add, schema, "SCHEMA", name, database)
      end
    end
  end,
}

return views
