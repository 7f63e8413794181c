-- Where a DuckDB connection's catalogs are, as far as its settings tell. Nothing here connects.
local fs = require("vlroute.base.fs")
local resolver = require("vlroute.native.resolver")
local secrets = require("vlroute.base.secrets")
local tables = require("vlroute.base.tables")

---@class vlroute.DuckDBCatalog
---@field name string
---@field path string
---@field site string
---@field is_file boolean
---@field is_read_only boolean
---@field options string[] # for ATTACH

---@class vlroute.DuckDBCatalogs: vlroute.Engine
---@field private listed table<string, vlroute.DuckDBCatalog>?
local DuckDB = {}

local ATTACH_OPTIONS = { "data_path", "metadata_schema", "data_inlining_row_limit", "encrypted" }

---@param name string
---@return string
local function unquoted(name)
  return name:match('^"(.*)"$') or name
end

---Is it a place that is no file, such as :memory: or md:warehouse?
---@param path string
---@return boolean
local function has_scheme(path)
  return path:find("^%w*:") ~= nil
end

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
    if given[option] then
      table.insert(options, option .. " " .. self:literal(tostring(given[option])))
    end
  end
  local is_file = kind == "duckdb" and not has_scheme(path)
  if is_file and path:find("^~/") then
    path = (os.getenv("HOME") or "~") .. path:sub(2)
  end
  return {
    name = name,
    path = path,
    site = is_file and fs.normalize(path) or secrets.redact(path),
    is_file = is_file,
    is_read_only = given.read_only == true,
    options = options,
  }
end

---@return table<string, vlroute.DuckDBCatalog> # those that the connection lists, by name in lower case
function DuckDB:catalogs()
  if not self.listed then
    local listed, default = {}, assert(self.gateway.catalog).value
    for key, given in pairs(type(self.settings.catalogs) == "table" and self.settings.catalogs or {}) do
      local name = unquoted(tostring(key))
      listed[resolver.fold(name, "lower")] = self:read_catalog(name, given)
    end
    if self.settings.database or not next(listed) then
      listed[resolver.fold(default, "lower")] = self:read_catalog(default, self.settings.database or ":memory:")
    end
    self.listed = listed
  end
  return self.listed
end

---@param name string?
---@return vlroute.DuckDBCatalog? # if the connection lists it; without a name, the default one
function DuckDB:catalog(name)
  return self:catalogs()[resolver.fold(name or unquoted(assert(self.gateway.catalog).value), "lower")]
end

---@param object vlroute.Object
---@return boolean
function DuckDB:is_relative(object)
  return not object.site:find("^/") and not has_scheme(object.site)
end

---@return string[]
function DuckDB:known_catalogs()
  return tables.keys(self:catalogs())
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
  return fs.join(has_scheme(neighbour) and "." or fs.folder(neighbour), file)
end

---@param catalog string?
---@param holder vlroute.Engine?
---@return boolean
---@return string? cure
function DuckDB:sees(catalog, holder)
  local own = self:catalog(catalog)
  local other = holder and holder.facts == self.facts and (holder --[[@as vlroute.DuckDBEngine]]):catalog(catalog)
  if own and (not other or fs.canonical(own.site) == fs.canonical(other.site)) then
    return true
  end
  local file = other and other.site or "FILE"
  return false, ("list it in that gateway's connection, as `catalogs: {%s: %s}`"):format(catalog, file)
end

return DuckDB
