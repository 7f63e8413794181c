-- Writes the projects that the benchmarks load. Released SQLMesh loads them too.
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")

local projects = {}

local GATEWAY = [[
  project_$p:
    connection:
      type: duckdb
      catalogs: {$p_physical: $p_physical.duckdb}
    state_connection: {type: duckdb, database: sqlmesh_state.duckdb}
]]
local SETTINGS = [[
default_gateway: project_a
gateway_managed_virtual_layer: true
model_defaults: {dialect: duckdb, start: 2026-01-01}
]]
local HEADER = [[
-- Step $n of project $p.
MODEL (
  name $name,
  kind $kind,
  gateway project_$p,
  owner team_$team,
  description 'Balance of each account after step $n',
  grain id
);

]]
local FIRST = "SELECT CAST($n AS INT) AS id, CAST(2.5 AS DOUBLE) AS balance, 'open' AS state\n"
local LATER = [[
WITH accounts AS (
  SELECT id, balance, state FROM $left WHERE balance >= 0 /* overdrafts have their own report */
), movements AS (
  SELECT id, SUM(balance) AS balance FROM $right GROUP BY id
)
SELECT
  a.id AS id,
  LEAST(a.balance + COALESCE(m.balance, 0), $n) AS balance,
  CASE
    WHEN a.balance > 500 THEN 'premium'
    WHEN a.state = 'open' THEN 'via $left'
    ELSE a.state
  END AS state
FROM accounts AS a
LEFT JOIN movements AS m
  ON m.id = a.id
]]

---@param path string
---@param text string
local function write(path, text)
  assert(fs.make_folder(fs.folder(path)))
  assert(assert(io.open(path, "w")):write(text)):close()
end
projects.write = write

---@param folder string
---@param route string # goes after each project's letter
---@param more string? # further settings
function projects.route(folder, route, more)
  for _, p in ipairs({ "a", "b" }) do
    write(
      ("%s/%s/vlroute.yaml"):format(folder, p),
      ("gateways: {project_%s: {virtual_layer_catalog: %s_%s}}\n%s"):format(p, p, route, more or "")
    )
  end
end

---Two projects, a and b. Each model reads two of the layer before its own.
---@param folder string
---@param count integer # of models in both
---@param is_chain boolean? # all are in a, and each reads the one before
function projects.sqlmesh(folder, count, is_chain)
  math.randomseed(1)
  for p, size in pairs({ a = is_chain and count or count // 2, b = is_chain and 0 or count // 2 }) do
    local gateways = GATEWAY:gsub("$p", "a") .. GATEWAY:gsub("$p", "b")
    write(("%s/%s/config.yaml"):format(folder, p), ("project: %s\ngateways:\n%s%s"):format(p, gateways, SETTINGS))
    local layer = is_chain and 1 or math.max(1, size // 8)
    ---@param n integer
    local function name_of(n)
      return ("%s_area_%d.step_%d"):format(p, n % 20, n)
    end
    for n = 0, size - 1 do
      local before = (n // layer - 1) * layer
      local values = { n = n, p = p, name = name_of(n), kind = n % 5 == 4 and "VIEW" or "FULL", team = n % 7 }
      values.left, values.right = name_of(before + math.random(layer) - 1), name_of(before + math.random(layer) - 1)
      local text = (HEADER .. (before < 0 and FIRST or LATER)):gsub("%$(%l+)", values)
      write(("%s/%s/models/area_%d/step_%d.sql"):format(folder, p, n % 20, n), text)
    end
  end
  projects.route(folder, "published")
end

---@param n integer
---@return table
local function dbt_node(n)
  local name, columns = "step_" .. n, {}
  for i = 1, 18 do
    local column = { name = "column_" .. i, description = "What the account held at the end of period " .. i }
    column.meta, column.tags, column.constraints, column.data_type =
      {}, setmetatable({}, json.array), setmetatable({}, json.array), json.null
    column.config, column.quote, column.granularity = { meta = {}, tags = column.tags }, json.null, json.null
    columns[column.name] = column
  end
  local meta, code = { gateway = "prod", team = "team_" .. n % 7 }, LATER:gsub("%$%l+", "{{ ref('step_0') }}")
  return {
    unique_id = "model.bench." .. name,
    resource_type = "model",
    package_name = "bench",
    name = name,
    alias = name,
    database = "warehouse",
    schema = "area_" .. n % 20,
    relation_name = ('"warehouse"."area_%d"."%s"'):format(n % 20, name),
    fqn = { "bench", "area_" .. n % 20, name },
    original_file_path = ("models/area_%d/%s.sql"):format(n % 20, name),
    description = "Balance of each account after step " .. n,
    config = {
      enabled = true,
      materialized = "table",
      meta = meta,
      tags = { "daily" },
      docs = { show = true },
      quoting = {},
    },
    meta = meta,
    tags = { "daily" },
    columns = columns,
    raw_code = code,
    compiled_code = code,
    depends_on = { nodes = { "model.bench.step_0" } },
  }
end

---A dbt project that is only its manifest, of about 6 kB a model.
---@param folder string
---@param count integer
function projects.dbt(folder, count)
  local nodes = {}
  for n = 1, count do
    nodes["model.bench.step_" .. n] = dbt_node(n)
  end
  write(folder .. "/dbt_project.yml", "name: bench\nprofile: bench\n")
  write(folder .. "/profiles.yml", "bench: {target: prod, outputs: {prod: {type: duckdb, path: warehouse.duckdb}}}\n")
  write(folder .. "/vlroute.yaml", "gateways: {prod: {virtual_layer_catalog: published}}\n")
  local metadata = {
    dbt_schema_version = "https://schemas.getdbt.com/dbt/manifest/v12.json",
    project_name = "bench",
    adapter_type = "duckdb",
  }
  write(folder .. "/manifest.json", json.encode({ metadata = metadata, nodes = nodes, sources = {} }))
end

return projects
