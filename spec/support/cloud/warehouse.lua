-- What a stand-in holds. Names, comments and grants are kept here, by the engine's rules; rows are in DuckDB.
local duckdb = require("vlroute.engines.duckdb.instance")
local grammar = require("spec.support.cloud.grammar")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

local fail = grammar.fail

local Warehouse = {}
Warehouse.__index = Warehouse

-- A dialect's `types`: DuckDB's name for some, and false for those of DuckDB's that the engine lacks.
function Warehouse.types(lacking, renamed)
  return tables.merge(tables.by_word({ [false] = lacking }), renamed)
end

local function quote(name)
  return '"' .. name:gsub('"', '""') .. '"'
end

local function literal(value)
  if type(value) == "table" then
    return ("to_timestamp(%d)"):format(value.seconds)
  end
  return value and "'" .. tostring(value):gsub("'", "''") .. "'" or "NULL::VARCHAR"
end

-- DuckDB ignores case and some of these engines do not, so a name there spells out its bytes.
local function stored_name(parts)
  return "o_" .. table.concat(parts, "\0"):gsub(".", function(byte)
    return ("%02x"):format(byte:byte())
  end)
end

local function run(sql)
  local rows, reason = duckdb.try(sql)
  return rows or fail("failed", "%s", reason)
end

function Warehouse.new(dialect)
  local self = setmetatable({ dialect = dialect, catalogs = {} }, Warehouse)
  duckdb.join(self, system.environment())
  run("SET threads = 1")
  return self
end

function Warehouse:catalog(parts)
  return self.catalogs[parts[1]] or fail("no_catalog", "%s", parts[1])
end

function Warehouse:schema(parts)
  local schema = self:catalog(parts).schemas[parts[2] or ""]
  local is_elsewhere = schema and self.session.location and schema.location ~= self.session.location
  return not is_elsewhere and schema or fail("no_schema", "%s.%s", parts[1], parts[2])
end

function Warehouse:find(parts)
  if #parts ~= 3 then
    fail("syntax", "%s is not a name in three parts", table.concat(parts, "."))
  end
  return self:schema(parts).objects[parts[3]]
end

function Warehouse:object(parts, type)
  local object = self:find(parts) or fail("no_object", "%s", table.concat(parts, "."))
  if type and object.type ~= type then
    fail("failed", "%s is a %s, not a %s", parts[3], object.type, type)
  end
  return object
end

function Warehouse.names_of(columns)
  return tables.map(columns, function(column)
    return column[1]
  end)
end

-- The one of these names that an item of a list begins with.
function Warehouse:column(names, item)
  local name = self.dialect.fold(item[1].value, item[1].type ~= "word")
  return tables.set(names)[name] and name or fail("failed", "invalid identifier '%s'", name)
end

-- Gives a privilege on a catalog, a schema or an object, with "YES" or "NO" for the grant option; or takes it away.
function Warehouse:set_grant(parts, grantee, privilege, option)
  local holder = parts[3] and self:object(parts, "view") or parts[2] and self:schema(parts) or self:catalog(parts)
  holder.grants = holder.grants or {}
  holder.grants[grantee .. "\n" .. privilege] = option
end

-- Iterates over grantee, privilege and grant option.
function Warehouse.grants_of(holder)
  local following = tables.sorted(holder.grants or {})
  return function()
    local key, option = following()
    local grantee, privilege = (key or ""):match("^(.*)\n(.*)$")
    return grantee, privilege, option
  end
end

-- The columns of a view of the information schema, and its rows by those; for some schemas, or for "all" of every catalog.
function Warehouse:information(view, schemas)
  local shape = self.dialect.information[view:lower()] or fail("no_object", "information_schema.%s", view)
  local names, rows = {}, tables.list()
  for name in shape.columns:gmatch("%S+") do
    names[#names + 1] = name
  end
  local catalog_column = schemas ~= "all" and "unnamed"
    or shape.columns:find("table_schema") and "table_catalog"
    or "catalog_name"
  for name, catalog in pairs(schemas == "all" and self.catalogs or { [false] = { schemas = schemas } }) do
    shape.fill(function(cells)
      local row = { [catalog_column] = name or nil }
      for i, column in ipairs(names) do
        row[column] = cells[i] or nil
      end
      rows[#rows + 1] = row
    end, catalog.schemas, self, catalog)
  end
  return tables.extend(names, { catalog_column }), rows
end

-- The same as a query.
function Warehouse:describe(view, schemas)
  local names, rows = self:information(view, schemas)
  local blank = { last_altered = { seconds = 0 } } -- VALUES needs a row, and types
  local values = tables.map(tables.join(rows, { blank }), function(row)
    local cells = tables.map(names, function(name)
      return literal(row[name])
    end)
    return "(" .. table.concat(cells, ", ") .. ")"
  end)
  local query = "(SELECT * FROM (VALUES %s) AS v(%s) LIMIT %d)"
  return query:format(table.concat(values, ", "), table.concat(names, ", "), #rows)
end

function Warehouse:source(parts)
  if #parts == 2 and self.session.catalog then
    table.insert(parts, 1, self.session.catalog)
  end
  local schemas = self.dialect.described(self, parts)
  if schemas then
    return self:describe(parts[#parts], schemas)
  end
  self.last_read = self:object(parts)
  return stored_name(parts)
end

-- Writes a query or a list of columns for DuckDB.
function Warehouse:translate(tokens)
  local words, at, dialect = {}, 1, self.dialect
  while tokens[at] do
    local token, before = tokens[at], tokens[at - 1] and tokens[at - 1].keyword
    local parts, after = grammar.name(tokens, at, dialect)
    local word = token.value
    if (before == "FROM" or before == "JOIN") and parts and parts[2] then
      word, at = self:source(parts), after - 1
    elseif dialect.functions and dialect.functions[token.keyword] then
      local arguments, following = grammar.list(tokens, at + 1)
      word, at = literal(dialect.functions[token.keyword](self, arguments)), following - 1
    elseif token.type == "string" then
      word = literal(token.value)
    elseif token.type == "name" then
      word = quote(dialect.fold(token.value, true))
    elseif token.type == "word" then
      local size = tokens[at + 1] and tokens[at + 1].keyword == "("
      local type = (size and dialect.sized_types or dialect.types)[token.keyword]
      if type == false or type and size and before == "AS" and dialect.casts_to_no_size then
        fail("syntax", "%s is no type here", token.value)
      end
      word = type or dialect.fold(token.value, false)
    end
    words[#words + 1], at = word, at + 1
  end
  return table.concat(words, " ")
end

local actions = {}

function actions.select(self, _, tokens)
  return run(self:translate(tokens))
end

function actions.create_catalog(self, found)
  local name = found.name[1]
  if self.catalogs[name] and not found.EXISTS then
    fail("exists", "%s", name)
  elseif not self.catalogs[name] then
    self.catalogs[name] = { comment = found.comment, schemas = {} }
    for _, schema in ipairs(self.dialect.first_schemas) do
      self.catalogs[name].schemas[schema] = { objects = {} }
    end
  end
end

function actions.drop_catalog(self, found)
  self.catalogs[found.name[1]] = nil
end

function actions.create_schema(self, found)
  local schemas, name, session = self:catalog(found.name).schemas, found.name[2], self.session
  if schemas[name] and not found.EXISTS then
    fail("exists", "%s", name)
  elseif found.location and session.location and found.location ~= session.location then
    fail("failed", "location %s is not consistent with current execution region %s", found.location, session.location)
  end
  schemas[name] = schemas[name]
    or { objects = {}, location = found.location or session.location or self.dialect.default_location }
end

function actions.drop_schema(self, found)
  local schemas = self:catalog(found.name).schemas
  local is_held = schemas[found.name[2]] and next(self:schema(found.name).objects)
  if is_held and not self.dialect.drops_full_schemas then
    fail("failed", "the schema %s is not empty", found.name[2])
  end
  schemas[found.name[2]] = nil
end

-- What the dialect makes of a view's clauses. It fails before anything has changed.
function Warehouse:define(found, query, old)
  local names = Warehouse.names_of(run("DESCRIBE " .. query))
  if found.columns and #found.columns ~= #names then
    fail("failed", "the view names %d columns, and its query has %d", #found.columns, #names)
  end
  for i, item in ipairs(found.columns or {}) do
    names[i] = self:column({ names[i] }, item) -- the services would rename it, but vlroute never means that
  end
  return self.dialect.define(self, found, names, old)
end

-- Replacing an object makes a new one, which has nothing of the old one's unless the dialect keeps it.
function actions.create(self, found)
  local type, old = found.VIEW and "view" or "table", self:find(found.name)
  if old and (not found.REPLACE or old.type ~= type) then
    fail("exists", "%s", table.concat(found.name, "."))
  end
  local name = stored_name(found.name)
  self.session.location, self.last_read = self:schema(found.name).location, nil
  local body = self:translate(found.rest)
  local defined = found.VIEW and self:define(found, body, old) or { comment = found.comment, notes = {} }
  run(("CREATE OR REPLACE %s %s %s%s"):format(type, name, found.AS and "AS " or "", body))
  self:schema(found.name).objects[found.name[3]] = tables.merge(defined, {
    type = type,
    stored = name,
    statement = self.sql,
    query = self.sql:sub(found.rest[1].first),
    columns = run("DESCRIBE " .. name),
    old_columns = old and old.columns or {},
    altered = os.time() - (self.options.age or 0),
  })
end

function actions.alter_view(self, found)
  self:object(found.name, "view")
  actions.create(self, tables.merge(found, { REPLACE = true }))
end

function actions.rename(self, found)
  local view, objects = self:object(found.name, "view"), self:schema(found.name).objects
  if self:schema(found.new_name).objects ~= objects or self:find(found.new_name) then
    fail("exists", "%s", table.concat(found.new_name, "."))
  end
  run(("ALTER VIEW %s RENAME TO %s"):format(view.stored, stored_name(found.new_name)))
  view.stored, objects[found.name[3]], objects[found.new_name[3]] = stored_name(found.new_name), nil, view
end

function actions.comment(self, found)
  self:object(found.name, found.VIEW and "view" or "table").comment = found.comment
end

function actions.insert(self, found)
  self:object(found.name, "table")
  run(("INSERT INTO %s %s"):format(stored_name(found.name), self:translate(found.rest)))
end

function actions.drop(self, found)
  if not found.EXISTS or self:catalog(found.name).schemas[found.name[2]] and self:find(found.name) then
    local object = self:object(found.name, found.VIEW and "view" or "table")
    run(("DROP %s IF EXISTS %s"):format(object.type, stored_name(found.name)))
    self:schema(found.name).objects[found.name[3]] = nil
  end
end

Warehouse.actions = actions

function Warehouse:reset(catalogs)
  for _, catalog in pairs(self.catalogs) do
    Warehouse.each_object(catalog.schemas, function(_, _, object)
      run(("DROP %s %s"):format(object.type, object.stored))
    end)
  end
  self.catalogs = {}
  for _, name in ipairs(catalogs) do
    actions.create_catalog(self, { name = { self.dialect.fold(name, false) } })
  end
end

local COMMON_FORMS = {
  { "select", "SELECT rest" },
  { "select", "WITH rest" },
  { "insert", "INSERT INTO name rest" },
  { "drop", "DROP VIEW [IF EXISTS] name" },
  { "drop", "DROP TABLE [IF EXISTS] name" },
  { "drop_schema", "DROP SCHEMA [IF EXISTS] name [RESTRICT]" },
}

-- Runs one statement, and gives its rows or nil and { kind, message }. `session` may hold `catalog` and `location`.
function Warehouse:execute(sql, session, forms)
  self.sql, self.session = sql, session
  local ok, result = pcall(function()
    local tokens = grammar.tokens(sql, self.dialect)
    for _, form in ipairs(forms or tables.extend(tables.extend({}, self.dialect.forms), COMMON_FORMS)) do
      local found = grammar.match(form[2], tokens, self.dialect)
      if found then
        return (actions[form[1]] or form[1])(self, found, tokens) or {}
      end
    end
    fail("syntax", "this is no statement: %s", sql:sub(1, 200))
  end)
  if not ok and type(result) ~= "table" then
    error(result, 0)
  end
  return ok and result or nil, not ok and result or nil
end

-- Calls `visit(schema name, object name, object)` for all that these schemas hold.
function Warehouse.each_object(schemas, visit)
  for schema_name, schema in tables.sorted(schemas) do
    for name, object in tables.sorted(schema.objects) do
      visit(schema_name, name, object)
    end
  end
end

-- Views of the information schema that the engines have in common. `row` gives an object's row, if it has one.
function Warehouse.objects_view(columns, row)
  return {
    columns = "table_schema table_name " .. columns,
    fill = function(add, schemas)
      Warehouse.each_object(schemas, function(schema, name, object)
        local cells = row(object)
        if cells then
          add({ schema, name, table.unpack(cells) })
        end
      end)
    end,
  }
end

-- Its rows come last column first, since no engine promises an order.
function Warehouse.columns_view(columns, cells)
  return {
    columns = "table_schema table_name column_name " .. columns,
    fill = function(add, schemas, self)
      Warehouse.each_object(schemas, function(schema, name, object)
        local listed = self.options.is_lagging and object.type == "table" and object.old_columns or object.columns
        for i = #listed, 1, -1 do
          local column, type = table.unpack(listed[i])
          local row = cells and cells(i, type, object.notes[column], column) or { i, type, object.notes[column] }
          add(tables.extend({ schema, name, column }, row))
        end
      end)
    end,
  }
end

Warehouse.SCHEMATA = {
  columns = "schema_name",
  fill = function(add, schemas, self)
    add({ self.dialect.fold("information_schema", false) })
    for name in tables.sorted(schemas) do
      add({ name })
    end
  end,
}

return Warehouse
