-- DuckDB, embedded. A catalog is a file, and a transaction can write to one.
local fs = require("vlroute.base.fs")
local instance = require("vlroute.engines.duckdb.instance")
local listing = require("vlroute.engines.duckdb.listing")
local running = require("vlroute.engines.duckdb.running")
local tables = require("vlroute.base.tables")

---@class vlroute.DuckDBEngine: vlroute.DuckDBCatalogs
---@field probing string? # the sites that the last probe attached
---@field new_folders string[]? # that it made for catalogs' files, each before the one above it
local DuckDB = tables.merge(require("vlroute.engines.duckdb.catalogs"))

DuckDB.names_columns = false
DuckDB.comments_columns = true
DuckDB.builds_atomically = true
DuckDB.lists_for_all_gateways = true

DuckDB.add_columns = require("vlroute.engines.duckdb.columns")
DuckDB.list_catalogs = listing.of_requests
DuckDB.inserts = require("vlroute.engines.duckdb.inserts")
DuckDB.run, DuckDB.run_side_by_side = running.run, running.side_by_side

local RESERVED = tables.words("main temp system memory")

function DuckDB:connect()
  if not instance.join(self, self.env) then
    return
  end
  local extensions, settings = self.settings.extensions, self.settings.connector_config
  for _, extension in ipairs(tables.is_list(extensions) and extensions or {}) do
    local name = self:quote(tostring(type(extension) == "table" and extension.name or extension))
    if not instance.try("LOAD " .. name) then
      instance.query(("INSTALL %s; LOAD %s"):format(name, name))
    end
  end
  for key, value in tables.sorted(type(settings) == "table" and settings or {}) do
    instance.configure(("SET %s = %s"):format(self:quote(key), self:literal(tostring(value))))
  end
end

function DuckDB:close()
  self.probing = nil
  instance.leave(self)
end

---An object's catalog, where it was stored, even if the connection lists it no more.
---@param object {catalog: string?, site: string}
---@return vlroute.DuckDBCatalog
function DuckDB:catalog_of(object)
  local listed = self:catalog(object.catalog)
  return listed and listed.site == object.site and listed or self:read_catalog(object.catalog, object.site)
end

---@param object {catalog: string?, site: string}
---@param may_create boolean?
---@return vlroute.Attachment? # nil if there is no such catalog
function DuckDB:attachment(object, may_create)
  self:connect()
  local catalog = self:catalog_of(object)
  if catalog.path:find("^:memory:") or (catalog.is_file and not may_create and not fs.is_file(catalog.path)) then
    return nil
  elseif not catalog.is_file then
    instance.keep_to_one_connection()
  end
  return {
    name = assert(object.catalog),
    file = catalog.is_file and fs.canonical(catalog.path) or catalog.path,
    is_read_only = self.is_read_only or catalog.is_read_only,
    options = catalog.options,
  }
end

---@param object {catalog: string?, site: string}
---@param may_create boolean?
---@return boolean exists
function DuckDB:attach(object, may_create)
  local wanted = self:attachment(object, may_create)
  if wanted then
    instance.attach(wanted.name, wanted.file, wanted.is_read_only, wanted.options)
  end
  return wanted ~= nil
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

---@param folder string
---@return string[] # it and those above it, as far as they do not exist
local function missing_folders(folder)
  local is_last = fs.is_folder(folder) or fs.folder(folder) == folder
  return is_last and {} or tables.join({ folder }, missing_folders(fs.folder(folder)))
end

---A file gets its name only once it is whole, since DuckDB cannot open one that a full disk or a crash cut short.
---@param catalog vlroute.Container
function DuckDB:create_catalog(catalog)
  self:connect()
  local found = self:catalog_of(catalog)
  if found.is_file and not fs.is_file(found.path) then
    self.new_folders = tables.join(missing_folders(fs.folder(found.path)), self.new_folders)
    fs.make_folder(fs.folder(found.path))
    local file = fs.canonical(found.path)
    local unfinished = file .. ".new"
    os.remove(unfinished)
    instance.attach(assert(catalog.catalog), unfinished, found.is_read_only, found.options)
    instance.detach(unfinished)
    os.rename(unfinished, file)
  end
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
  local is_removed = os.remove(catalog.site) == true
  for _, folder in ipairs(self.new_folders or {}) do
    os.remove(folder) -- which fails unless it is empty
  end
  return is_removed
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

---@param catalog vlroute.Object
function DuckDB:will_list(catalog)
  self:attach(catalog)
end

---@param catalog vlroute.Object
---@return vlroute.Listing?
function DuckDB:list(catalog)
  local name = assert(catalog.catalog):lower()
  return self:attach(catalog) and listing.of_attached({ name })[name] or nil
end

---Attaches what the connection lists, for queries that name it, and then the given objects' catalogs.
---@param objects vlroute.Object[]
function DuckDB:attach_all(objects)
  local seen = {}
  for _, catalog in tables.sorted(self:catalogs()) do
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

return DuckDB
