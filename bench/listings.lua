-- Counts what an apply asks the warehouse, for few views and for many, with column comments and grants and without.
--
--   build/vlroute run bench/listings.lua [ENGINE...]
--
-- It borrows the specs' warehouses, so PostgreSQL and Trino need the servers of .ci/servers, whose schemas it drops.
package.path = "./?.lua;./?/init.lua;" .. package.path
local Sandbox = require("spec.support.sandbox")
local Site = require("spec.engines.site")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")
local vlroute = require("vlroute")

local SIZES = { 10, 100 }
local READING = tables.words("SELECT WITH SHOW DESCRIBE")

---By engine: the module and the function through which all that it sends must pass.
local SENDERS = {
  duckdb = { "duckdb.instance", "try" },
  postgres = { "postgres.session", "try" },
  trino = { "trino", "execute" },
  databricks = { "databricks", "execute" },
  snowflake = { "snowflake", "execute" },
  bigquery = { "bigquery", "call" },
}

---@param sent string|vlroute.Request # SQL, or a request to BigQuery
---@return boolean
local function only_reads(sent)
  if type(sent) == "string" then
    return READING[sent:match("%a+"):upper()] or sent:find("^CREATE OR REPLACE TEMP ") ~= nil
  end
  local body = sent.json --[[@as table?]]
  return not body or sent.path:find(":getIamPolicy$") ~= nil or body.query ~= nil and only_reads(body.query)
end

local count = 0

---@param engine string
local function watch(engine)
  local module, key = require("vlroute.engines." .. SENDERS[engine][1]), SENDERS[engine][2]
  local send = module[key]
  module[key] = function(...)
    count = count + (only_reads((select(engine == "duckdb" and 1 or 2, ...))) and 1 or 0)
    return send(...)
  end
  local send_each = module.try_each -- DuckDB's, for several connections
  module.try_each = send_each
    and function(queries)
      count = count + #tables.filter(queries, function(sql)
        return sql and only_reads(sql)
      end)
      return send_each(queries)
    end
end

---@param site table
---@param size integer
---@param is_plain boolean # without comments and grants
local function write_project(site, size, is_plain)
  site:configure("a", "a_published")
  local comments = is_plain and "" or ", column_descriptions (id = 'The key', label = 'A word')"
  for i = 1, size do
    local model = "MODEL (name area_%d.m%d, kind VIEW%s); SELECT %d AS id, 'text' AS label"
    site.box:write({ [("a/models/m%d.sql"):format(i)] = model:format(i % 2, i, comments, i) })
  end
  if site.harness.reader and not is_plain then
    local grants = { select = { (site.harness.reader(site, "reader")) } }
    site.box:write({ ["a/vlroute.yaml"] = json.encode({ gateways = { a = { publish = { grants = grants } } } }) })
  end
  site:engine():close()
end

---@param harness table
---@param size integer
---@param is_plain boolean
---@return integer[] # of a first apply, one with nothing to do, and a republish
local function measure(harness, size, is_plain)
  local box <close> = Sandbox.new()
  local site = setmetatable({ harness = harness, box = box }, Site)
  harness.open(site)
  write_project(site, size, is_plain)
  local counts = {}
  for i, actions in ipairs({ 2 * size, 0, size }) do
    count = 0
    local options = { projects = { box:file("a") }, state = box:file("state"), env = box.env, republish = i == 3 }
    assert(#vlroute.apply(options).actions == actions)
    counts[i] = count
  end
  if harness.close then
    harness.close(site)
  end
  return counts
end

print("| engine | views | first apply | nothing to do | `--republish` |\n|---|--:|--:|--:|--:|")
for _, engine in ipairs(arg[1] and arg or tables.map(fs.list("spec/engines/harnesses"), fs.stem)) do
  assert(SENDERS[engine], "the engines are " .. table.concat(tables.keys(SENDERS), ", "))
  local harness = require("spec.engines.harnesses." .. engine)
  watch(engine)
  for _, size in ipairs(harness.unavailable and {} or SIZES) do
    local rich, cells = measure(harness.with_grants or harness, size, false), {}
    for i, plain in ipairs(measure(harness.with_grants or harness, size, true)) do
      cells[i] = ("%d (%d)"):format(rich[i], plain)
    end
    print(("| %s | %d | %s |"):format(harness.title, size, table.concat(cells, " | ")))
    io.stdout:flush()
  end
  if harness.unavailable then
    print(("skipped %s: %s"):format(harness.title, harness.unavailable))
  end
end
