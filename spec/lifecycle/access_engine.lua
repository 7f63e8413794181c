-- A warehouse in a Lua table with readers: its views have computed columns, filters, comments, protections and grants.
-- Each table has the rows 1, 2 and 3, and of SQL it knows: SELECT *, "c", (NULL) AS "c", 1 AS c FROM t WHERE (id <> 1).
--
-- Like PostgreSQL, it can keep a replaced view's grants and run each step in a transaction. Or, like Trino, it loses
-- them, has no transactions, and its views name their columns.
local Columns = require("spec.lifecycle.column_engine")
local json = require("vlroute.native.json")
local stand_in = require("spec.lifecycle.stand_in_driver")
local tables = require("vlroute.base.tables")

local Warehouse = setmetatable({}, Columns)
Warehouse.__index = Warehouse

local name_of = Columns.name_of

Warehouse.NOBODY = "nobody" -- the one principal that does not exist

-- What an owner says of its columns.
local COMMENTS = { id = "The key" }

-- `watcher` has `before_statement`, which may raise, `after_statement` and `after_step`.
function Warehouse.new(keeps_grants, watcher)
  local own = { keeps_grants = keeps_grants, watcher = watcher, users = {} } -- `users` may use a schema, by its name
  return setmetatable(tables.merge(Columns.new(), own), Warehouse)
end

function Warehouse:select(name)
  local object = self.objects[name]
  if object and object.is_star then
    return self:select(object.reads)
  end
  return Columns.select(self, name)
end

function Warehouse:may_read(principal, name)
  local object, users = self.objects[name], self.users[name:match("^(.*)%.")]
  return object and object.grants[principal] and users and users[principal]
end

-- Makes a table, or a view that keeps nothing of what had its name.
function Warehouse:create(name, query, comment, is_view)
  local list, from = query:match("SELECT (.-) FROM (%S+)")
  local reads, columns, masked = from and from:gsub('"', ""), {}, {}
  local _, beneath = self:select(reads)
  assert(beneath or not reads, "it reads what cannot be read")
  for item in (list or query:match("SELECT (.*)")):gmatch("[^,]+") do
    local column = item:match('(%w+)"?%s*$')
    tables.extend(columns, column and { column } or beneath)
    masked[column or "*"] = item:find("(NULL)", 1, true) and true or nil
    assert(not column or item:find(" AS ") or tables.set(beneath)[column], "no such column")
  end
  self:put(name, columns, is_view and reads or nil, comment)
  local view = { query = query, masked = masked, is_star = list == "*", grants = {}, comments = {} }
  view.hidden_row = tonumber(query:match("WHERE %(id <> (%d)%)$"))
  self.objects[name] = tables.merge(self.objects[name], is_view and view or nil)
  return self.objects[name]
end

local OPS = {}

function OPS.build(self, name, body)
  self:create(name, body.query, body.comment).comments = {}
end

function OPS.publish(self, name, body)
  local old = self.objects[name]
  local view = self:create(name, body.query, body.comment, true)
  view.grants, view.is_protected = self.keeps_grants and old and old.grants or {}, body.is_protected
end

-- Changes a copy, so that a transaction that fails can put the object back.
local function change(self, name, field, key, value)
  local object = tables.merge(self.objects[name])
  object[field] = tables.merge(object[field])
  object[field][key], self.objects[name] = value, object
end

function OPS.comment(self, name, comment)
  self.objects[name] = tables.merge(self.objects[name], { comment = comment })
end

function OPS.describe(self, name, column)
  change(self, name, "comments", column.name, column.comment)
end

function OPS.grant(self, name, principal)
  change(self, name, "grants", principal, true)
end

function OPS.revoke(self, name, principal)
  change(self, name, "grants", principal, nil)
end

function OPS.use(self, name, principal)
  local schema = name:match("^(.*)%.")
  self.users[schema] = tables.merge(self.users[schema], { [principal] = true })
end

function Warehouse:execute_one(statement)
  local op, object, body = table.unpack((assert(json.decode(statement))))
  local name = name_of(object)
  self.watcher:before_statement(op, name, body)
  assert(body ~= Warehouse.NOBODY, "no such principal")
  if OPS[op] then
    assert(self.containers[object.catalog][object.schema], "no such schema")
    OPS[op](self, name, body)
  else
    Columns.execute(self, statement)
  end
  if op == "drop schema" then
    self.users[name:match("^(.*)%.")] = nil
  end
  return op, name, body
end

-- Nobody sees a transaction's statements until all are done, and nobody ever does if one fails.
function Warehouse:execute(...)
  local objects, users, done = tables.merge(self.objects), tables.merge(self.users), {}
  for i, statement in ipairs({ ... }) do
    done[i] = table.pack(pcall(self.execute_one, self, statement))
    if not done[i][1] then
      if self.keeps_grants then
        self.objects, self.users = objects, users
      end
      error(done[i][2], 0)
    elseif not self.keeps_grants then
      self.watcher:after_statement(table.unpack(done[i], 2))
    end
  end
  for _, result in ipairs(self.keeps_grants and done or {}) do
    self.watcher:after_statement(table.unpack(result, 2))
  end
end

function Warehouse:columns(name)
  local object = self.objects[name]
  local names = object.is_star and select(2, self:select(name)) or object.columns
  return tables.map(names, function(column)
    return { name = column, type = "integer", comment = (object.comments or COMMENTS)[column] }
  end)
end

function Warehouse:add_listings(driver)
  local list = driver.list
  function driver.list(engine, catalog)
    local listing = list(engine, catalog)
    for _, listed in ipairs(listing and listing.objects or {}) do
      local name = name_of(tables.merge(listed, { catalog = catalog.catalog }))
      listed.sql = self.objects[name].query or listed.sql
      listed.columns = driver.names_columns and self:columns(name) or nil
    end
    return listing
  end
  function driver.add_columns(_, found)
    for _, one in ipairs(found) do
      one.listed.columns = self:columns(name_of(one.object))
    end
  end
  function driver.add_protections(_, found)
    for _, one in ipairs(found) do
      one.listed.protections = self.objects[name_of(one.object)].is_protected and { is_protected = true }
    end
  end
  function driver.list_grants(_, objects)
    local listed = {}
    for _, object in ipairs(objects) do
      local name = name_of(object)
      local holders = object.name and self.objects[name].grants or self.users[name:match("^(.*)%.")]
      listed[object.id] = tables.map(tables.keys(holders or {}), function(principal)
        return { privilege = object.name and "SELECT" or "USAGE", principal = principal }
      end)
    end
    return listed
  end
  function driver.probe(_, view)
    return not self:select(name_of(view)) and "it reads what is gone" or nil
  end
end

function Warehouse:driver(duckdb)
  local driver, statement = Columns.driver(self, duckdb), stand_in.statement
  driver.run = stand_in.driver(duckdb, self, function()
    self.watcher:after_step()
  end).run
  driver.keeps_grants, driver.names_columns = self.keeps_grants, not self.keeps_grants
  self:add_listings(driver)
  function driver.build(_, build)
    return statement("build", build.table, { query = build.query, comment = build.comment })
  end
  function driver.comment(_, object, _, comment)
    return statement("comment", object, comment)
  end
  function driver.publish(engine, publication)
    local body = { query = engine:view_query(publication), comment = publication.comment }
    body.is_protected = (publication.protections or (publication.existing or {}).protections or {}).is_protected
    local statements = statement("publish", publication.view, body)
    for _, column in ipairs(publication.column_comments or {}) do
      tables.extend(statements, statement("describe", publication.view, column))
    end
    return statements
  end
  function driver.needs(_, view, _, grant)
    return { { catalog = view.catalog, schema = view.schema, privilege = "USAGE", principal = grant.principal } }
  end
  function driver.grant(_, object, grant)
    return statement(object.name and "grant" or "use", object, grant.principal)
  end
  function driver.revoke(_, view, grant)
    return statement("revoke", view, grant.principal)
  end
  return driver
end

return Warehouse
