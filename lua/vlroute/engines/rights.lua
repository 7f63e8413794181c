-- Names the privilege that a deployer lacks, when a warehouse has refused it something.
local relations = require("vlroute.model.relations")

local rights = {}

---@alias vlroute.Act "catalog"|"schema"|"table"|"view"|"read"|"read_back"|"change"|"grant"|"list"|"drop"

---What each act takes. $catalog, $schema and $object stand for what it is done to, and $file for DuckDB's.
---@class vlroute.Rights: {[vlroute.Act]: string}
---@field refusals string[]? # Lua patterns for the errors that mean a missing right, in lower case
---@field other string? # for an act that is not listed
---@field unproven string? # what readers need, and no statement of the deployer's own can show

local REFUSALS = {
  "denied",
  "insufficient.privilege",
  "insufficient.permission",
  "not authorized",
  "unauthorized",
  "must be owner",
  "forbidden",
}

---@type table<string, vlroute.Rights> # by dialect
local RIGHTS = {
  bigquery = {
    schema = "bigquery.datasets.create on the project $catalog",
    table = "bigquery.tables.create and bigquery.tables.updateData on $schema",
    view = "bigquery.tables.create on $schema",
    read = "bigquery.tables.getData on $object",
    change = "bigquery.tables.get and bigquery.tables.update on $schema",
    grant = "bigquery.tables.getIamPolicy and bigquery.tables.setIamPolicy on $schema",
    list = "bigquery.datasets.get, bigquery.tables.list and bigquery.tables.get on $schema",
    drop = "bigquery.tables.delete and bigquery.datasets.delete on $schema",
  },
  databricks = {
    schema = "USE CATALOG and CREATE SCHEMA on the catalog $catalog",
    table = "USE SCHEMA and CREATE TABLE on $schema",
    view = "USE SCHEMA and CREATE TABLE on $schema",
    read = "SELECT on $object, with USE CATALOG and USE SCHEMA above it",
    list = "USE CATALOG on $catalog, and SELECT on system.information_schema",
    other = "to own what it makes in $catalog",
  },
  duckdb = {
    refusals = { "permission denied", "read%-only" },
    other = "to write the file $file and its folder, unless it only reads that file and lists it as `read_only`",
  },
  postgres = {
    schema = "CREATE on the database $catalog",
    table = "CREATE on the schema $schema",
    view = "CREATE on the schema $schema",
    read = "SELECT on $object, and USAGE on its schema",
    list = "SELECT on the tables of pg_catalog",
    other = "to own what it makes in $catalog",
  },
  snowflake = {
    catalog = "CREATE DATABASE on the account",
    schema = "USAGE and CREATE SCHEMA on the database $catalog",
    table = "CREATE TABLE on the schema $schema",
    view = "CREATE VIEW on the schema $schema",
    read = "SELECT on $object, with USAGE on its database and schema",
    grant = "OWNERSHIP of $object, or MANAGE GRANTS",
    list = "USAGE on the database $catalog, and on the connection's warehouse",
    other = "OWNERSHIP of what it makes in $catalog",
  },
  trino = {
    schema = "the right to create schemas in $catalog: the role admin on Hive, or `owner` in a rule for schemas",
    read = "SELECT on $object, with the grant option",
    read_back = "SELECT on the views that it makes in $catalog",
    unproven = "others can only if the connection may pass on its SELECT on the table: see docs/trino.md",
    list = "access to $catalog, and SELECT on system.metadata",
    other = "to own the schemas, tables and views that it makes in $catalog",
  },
}

---@type vlroute.Rights
local ELSEWHERE = {
  catalog = "the right to create the catalog $catalog",
  schema = "the right to create schemas in $catalog",
  table = "the right to create tables in $schema",
  view = "the right to create views in $schema",
  read = "the right to read $object",
  read_back = "the right to read the views that it makes in $catalog",
  change = "the right to replace views in $schema, and to comment on them",
  grant = "the right to grant on views in $schema",
  list = "the right to list what $catalog holds",
  drop = "the right to drop $schema and what it holds",
}

---@param engine vlroute.Engine
---@param act vlroute.Act
---@param object vlroute.Object
---@param message string # the warehouse's error
---@return string? # nil if the error is no refusal
function rights.missing(engine, act, object, message)
  local known = RIGHTS[engine.facts.dialect] or ELSEWHERE
  if act == "grant" and message:find("not exist") then -- Snowflake adds "or not authorized" for an unknown role
    return nil
  end
  for _, pattern in ipairs(known.refusals or REFUSALS) do
    if message:lower():find(pattern) then
      local template = known[act] or known.other or ELSEWHERE[act] --[[@as string]]
      return (
        template:gsub("%$(%l+)", {
          catalog = object.catalog or "the database",
          schema = relations.show({ catalog = object.catalog, schema = object.schema }),
          object = relations.show(object),
          file = (message:match('open file "(.-)"') or object.site):gsub("%.wal$", ""):gsub("%.new$", ""),
        })
      )
    end
  end
end

---@param engine vlroute.Engine
---@return string?
function rights.unproven(engine)
  return (RIGHTS[engine.facts.dialect] or ELSEWHERE).unproven
end

return rights
