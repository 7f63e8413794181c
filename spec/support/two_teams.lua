-- Two teams on one store. In a/, SQLMesh's stand-in builds db.s.orders and db.s.other, which are published in `pub`.
-- In b/, a dbt project reads pub.s.orders as a source, and a dashboard uses what it makes of that.
local Mesh = require("spec.support.sqlmesh")
local tables = require("vlroute.base.tables")

local teams = {}

teams.OTHER = { "db.s.other", version = "7", node = { query = "SELECT 7" } }

-- Has SQLMesh plan prod with these models beside db.s.other. It drops its own views of those that have gone.
function teams.plan(box, ...)
  if box:exists("db.duckdb") then
    box:sql("DROP SCHEMA IF EXISTS db.s CASCADE; DROP SCHEMA IF EXISTS db.t CASCADE")
  end
  return Mesh.new():plan("prod", { teams.OTHER, ... }):export(box, "a/state.json"):build(box)
end

teams.DBT = {
  ["b/dbt_project.yml"] = "name: finance\nprofile: finance\n",
  ["b/vlroute.yaml"] = "model_defaults: {gateway: prod}\n",
  ["b/profiles.yml"] = "finance: {target: prod, outputs: {prod: {type: duckdb, path: fin.duckdb, schema: f}}}\n",
  ["b/models/revenue.sql"] = "{{ config(meta={'owner': 'ann'}) }} select * from {{ source('sales', 'orders') }}",
  ["b/models/top.sql"] = "select * from {{ ref('revenue') }}",
  ["b/models/sources.yml"] = [[
sources:
  - {name: sales, database: pub, schema: s, tables: [{name: orders}, {name: other}]}
exposures:
  - {name: weekly, type: dashboard, owner: {name: Finance, email: f@example.com}, depends_on: ["ref('top')"]}
]],
}

-- Writes both projects, and applies a's.
function teams.write(box, files)
  Mesh.project(box, nil, "a"):write(tables.merge(teams.DBT, files))
  teams.plan(box, { "db.s.orders" })
  box:ok("apply --yes -p a")
  return box
end

function teams.day(number)
  return { VLROUTE_NOW = ("2030-01-%02dT00:00:00Z"):format(number) }
end

-- The published views by their names in `pub` and `new`, each with the name of the table that it reads.
function teams.views(box)
  local found = {}
  for _, name in ipairs(box:views()) do
    if not name:find("^db%.") then
      local is_read, rows = pcall(box.column, box, "SELECT origin FROM " .. name)
      found[name] = is_read and rows[1] or "broken"
    end
  end
  return found
end

-- A view's comment without its mark.
function teams.comment(box, name)
  local query =
    "SELECT comment FROM duckdb_views() WHERE database_name || '.' || schema_name || '.' || view_name = '%s'"
  return (box:column(query:format(name))[1]:gsub("%s*vlroute:%S*$", ""))
end

return teams
