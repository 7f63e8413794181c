-- DuckDB, embedded. A catalog is a file, and a transaction can write to one.
local fs = require("vlroute.fs")
local instance = require("vlroute.engines.duckdb.instance")
local resolver = require("vlroute.native.resolver")
local secrets = require("vlroute.secrets")
local tables = require("vlroute.tables")

---@class vlroute.DuckDBCatalog
---@field name string
---@field path string
---@field site string
---@field is_file boolean
---@field is_read_only boolean
---@field options string[]

---@class vlroute.DuckDBEngine: vlroute.Engine
---@field listed table<string, vlroute.DuckDBCatalog>? # by name in lower case
---@field probing string? # the sites that the last probe attached
local DuckDB = {}

DuckDB.names_columns = false

local RESERVED = tables.words("main temp system memory")
local ATTACH_OPTIONS = { "data_path", "metadata_schema", "data_inlining_row_limit", "encrypted" }

---@param name string
---@param given string|table
---@return vlroute.DuckDBCatalog
function DuckDB:read_catalog(name, given)
  given = type(given) == "table" and given or { path = given }
  local path, kind, options = tostring(given.path or ""), tostring(given.type or "duckdb"):lower(), {}
  if kind == "ducklake" then
    path = "ducklake:" .. path:gsub("^ducklake:", "")
  elseif kind ~= "duckdb" and kind ~= "motherduck" then
    options[1] = "TYPE " .. self:literal(kind)
  end
  for _, option in ipairs(ATTACH_OPTIONS) do
    options[#options + 1] = given[option] and option .. " " .. self:literal(tostring(given[option])) or nil
  end
  local is_file = kind == "duckdb" and not path:find("^%w*:")
  path = is_file and path:gsub("^~/", (os.getenv("HOME") or "~"):gsub("%%", "%%%%") .. "/") or path
  local site = is_file and fs.normalize(path) or secrets.redact(path)
  return {
    name = name,
    path = path,
    site = site,
    is_file = is_file,
    is_read_only = given.read_only == true,
    options = options,
  }
end

---@param name string?
---@return vlroute.DuckDBCatalog? # if the connection lists it; without a name, the default one
function DuckDB:catalog(name)
  local default = assert(self.gateway.catalog).value
  if not self.listed then
    self.listed = {}
    for listed, given in pairs(type(self.settings.catalogs) == "table" and self.settings.catalogs or {}) do
      listed = tostring(listed):gsub('^"(.*)"$', "%1")
      self.listed[resolver.fold(listed, "lower")] = self:read_catalog(listed, given)
    end
    if self.settings.database or not next(self.listed) then
      self.listed[resolver.fold(default, "lower")] = self:read_catalog(default, self.settings.database or ":memory:")
    end
  end
  return self.listed[resolver.fold(name or default:gsub('^"(.*)"$', "%1"), "lower")]
end

---@return string
function DuckDB:identity()
  return "duckdb:" .. assert(self:catalog()).site
end

---A catalog that the connection does not list is a file beside the table's.
---@param catalog string?
---@param beside vlroute.Object?
---@return string
function DuckDB:site(catalog, beside)
  local listed = self:catalog(catalog)
  if listed then
    return listed.site
  end
  local neighbour = beside and beside.site or assert(self:catalog()).site
  local file = assert(catalog):gsub("[/%%]", { ["/"] = "%2F", ["%"] = "%25" }) .. ".duckdb"
  return fs.join(neighbour:find("^%w*:") and "." or fs.folder(neighbour), file)
end

---@param catalog string?
---@param holder vlroute.Engine?
---@return boolean
---@return string? cure
function DuckDB:sees(catalog, holder)
  local own = self:catalog(catalog)
  local other = holder and holder.facts == self.facts and (holder --[[@as vlroute.DuckDBEngine]]):catalog(catalog)
  local is_same = own and (not other or fs.canonical(own.site) == fs.canonical(other.site))
  return is_same or false,
    ("list it in that gateway's connection, as `catalogs: {%s: %s}`"):format(catalog, other and other.site or "FILE")
end

function DuckDB:connect()
  if instance.join(self, self.env) then
    for _, extension in ipairs(tables.is_list(self.settings.extensions) and self.settings.extensions or {}) do
      local name = self:quote(tostring(type(extension) == "table" and extension.name or extension))
      if not instance.try("LOAD " .. name) then
        instance.query(("INSTALL %s; LOAD %s"):format(name, name))
      end
    end
    for key, value in
      tables.sorted(type(self.settings.connector_config) == "table" and self.settings.connector_config or {})
    do
      instance.query(("SET %s = %s"):format(self:quote(key), self:literal(tostring(value))))
    end
  end
end

function DuckDB:close()
  self.probing = nil
  instance.leave(self)
end

---Attaches an object's catalog from where it was stored, even if the connection lists it no more.
---@param object {catalog: string?, site: string}
---@param may_create boolean?
---@return boolean exists
function DuckDB:attach(object, may_create)
  self:connect()
  local listed = self:catalog(object.catalog)
  local catalog = listed and listed.site == object.site and listed or self:read_catalog(object.catalog, object.site)
  if catalog.path:find("^:memory:") or (catalog.is_file and not may_create and not fs.is_file(catalog.path)) then
    return false
  end
  local file = catalog.is_file and fs.canonical(catalog.path) or catalog.path
  instance.attach(assert(object.catalog), file, self.is_read_only or catalog.is_read_only, catalog.options)
  return true
end

---@param catalog vlroute.Container
---@return string?
function DuckDB:cannot_create(catalog)
  if catalog.site:find("^:memory:") then
    return "it is in memory, where nothing lasts; give the connection a `database` file"
  elseif RESERVED[assert(catalog.catalog):lower()] then
    return "DuckDB keeps that name for itself"
  end
end

---@param catalog vlroute.Container
function DuckDB:create_catalog(catalog)
  fs.make_folder(fs.folder(catalog.site))
  self:attach(catalog, true)
end

---@param catalog vlroute.Container
---@return boolean
function DuckDB:drop_catalog(catalog)
  self:attach(catalog)
  local others = "SELECT 1 FROM duckdb_functions() WHERE database_name = %s UNION ALL "
    .. "SELECT 1 FROM duckdb_sequences() WHERE database_name = %s UNION ALL "
    .. "SELECT 1 FROM duckdb_types() WHERE database_name = %s AND NOT internal"
  local name = self:literal(assert(catalog.catalog))
  if #instance.query(others:format(name, name, name)) > 0 then
    return false
  end
  instance.detach(fs.canonical(catalog.site))
  os.remove(catalog.site .. ".wal")
  return os.remove(catalog.site) == true
end

---If the connection's own file is missing too, this run is more likely in the wrong directory.
---@param catalog vlroute.Object
---@return boolean
function DuckDB:is_dropped(catalog)
  return fs.is_folder(fs.folder(catalog.site)) and fs.is_file(assert(self:catalog()).path)
end

---@param sql string
---@return vlroute.Rows
function DuckDB:query(sql)
  self:attach_all({})
  return instance.query(sql)
end

---DuckDB lists all that is attached whatever is asked, so catalogs that are attached together cost one listing.
---@param catalog vlroute.Object
function DuckDB:will_list(catalog)
  self:attach(catalog)
end

---@param catalog vlroute.Object
---@return vlroute.Listing?
function DuckDB:list(catalog)
  return self:attach(catalog) and instance.listing(assert(catalog.catalog)) or nil
end

---Attaches what the connection lists, for queries that name it, and then the given objects' catalogs.
---@param objects vlroute.Object[]
function DuckDB:attach_all(objects)
  self:catalog()
  local seen = {}
  for _, catalog in tables.sorted(self.listed) do
    self:attach({ catalog = catalog.name, site = catalog.site })
  end
  for _, object in ipairs(objects) do
    seen[object.site] = seen[object.site] or self:attach(object)
  end
end

---@param view vlroute.Object
---@param source vlroute.Object
---@return string?
function DuckDB:probe(view, source)
  local key = view.site .. "\0" .. source.site
  if self.probing ~= key then
    self.probing = key
    self:attach_all({ source, view })
  end
  return select(2, instance.try(("DESCRIBE SELECT * FROM %s"):format(self:name(view))))
end

---@param step vlroute.Step
---@return boolean
local function execute(step)
  for _, statement in ipairs(step.statements) do
    step.error = select(2, instance.try(statement))
    if step.error then
      return false
    end
  end
  return true
end

---@return boolean
local function always()
  return true
end

---Runs steps in one transaction, up to `last` or one that fails.
---@param steps vlroute.Step[]
---@param first integer
---@param last integer
---@param proceed fun(step: vlroute.Step): boolean
---@return integer? next # nil if no more are to be run
local function transact(steps, first, last, proceed)
  local may_go_on = true
  instance.query("BEGIN")
  for i = first, last do
    if not execute(steps[i]) then
      -- After an error COMMIT would report success and keep nothing, so what came before is done again.
      instance.try("ROLLBACK")
      transact(steps, first, i - 1, always)
      return proceed(steps[i]) and i + 1 or nil
    elseif not proceed(steps[i]) then
      may_go_on, last = false, i
      break
    end
  end
  local _, fault = instance.try("COMMIT")
  for i = first, last do
    steps[i].done, steps[i].error = not fault or nil, fault
  end
  return may_go_on and last + 1 or nil
end

---Each catalog's steps share a transaction, so its readers see all its views change at once.
---@param steps vlroute.Step[]
---@param proceed fun(step: vlroute.Step): boolean
function DuckDB:run(steps, proceed)
  local by_catalog = tables.group(steps, function(step)
    return step.object.site .. "\0" .. step.object.catalog
  end)
  for _, group in ipairs(by_catalog) do
    local reads, is_build = {}, group[1].is_build
    for _, step in ipairs(group) do
      tables.extend(reads, step.reads or {})
    end
    if is_build or reads[1] then
      self:attach_all(reads)
    end
    self:attach(group[1].object)
    -- A query's bare names and macros are those of its own catalog.
    instance.query("USE " .. (is_build and self:quote(group[1].object.catalog) .. ".main" or "memory"))
    local at = 1 ---@type integer?
    while at and at <= #group do
      at = transact(group, at, is_build and at or #group, proceed)
    end
    instance.query("USE memory")
    if not at then
      return
    end
  end
end

local SEPARATOR, NULL, ROWS_PER_INSERT = "\31", "\30", 50000

---DuckDB binds each cell of a VALUES list as an expression, so a column goes as one string, which it splits.
---@param seed vlroute.Seed
---@param target vlroute.Relation
---@return string[]
function DuckDB:inserts(seed, target)
  local statements = {}
  for first = 1, #seed.rows, ROWS_PER_INSERT do
    local columns = {}
    for j, column in ipairs(seed.columns) do
      local cells = {}
      for i = first, math.min(#seed.rows, first + ROWS_PER_INSERT - 1) do
        local value = seed.rows[i][j]
        if value and (value == NULL or value:find(SEPARATOR, 1, true)) then
          return require("vlroute.engines.standard").inserts(self, seed, target)
        end
        cells[#cells + 1] = value or NULL
      end
      columns[j] = ("CAST(nullif(unnest(string_split(%s, chr(31))), chr(30)) AS %s)"):format(
        self:literal(table.concat(cells, SEPARATOR)),
        column.type or self.types[column.inferred]
      )
    end
    statements[#statements + 1] = ("INSERT INTO %s SELECT %s"):format(self:name(target), table.concat(columns, ", "))
  end
  return statements
end

return DuckDB
