-- Writes a dbt project on DuckDB as files, which dbt itself loads too.
local write = require("projects").write

local PER_FOLDER, COLUMNS = 50, 12
local MODEL = [[
{{ config(schema='$schema', tags=['$tag']) }}
-- Step $n.
select a.id,
$columns
from $source
]]
local ENTRY = "  - name: step_%d\n    description: Balances after step %d\n    columns:\n%s"

---@param format string # of one column, with its number twice
---@param separator string
---@return string
local function each_column(format, separator)
  local lines = {}
  for i = 1, COLUMNS do
    lines[i] = format:format(i, i)
  end
  return table.concat(lines, separator)
end

---Each model joins two earlier ones, and a folder's property file documents all their columns.
---@param folder string
---@param count integer
return function(folder, count)
  math.randomseed(1)
  write(folder .. "/dbt_project.yml", "name: bench\nprofile: bench\nmodels: {bench: {+materialized: table}}\n")
  write(folder .. "/profiles.yml", "bench: {target: prod, outputs: {prod: {type: duckdb, path: warehouse.duckdb}}}\n")
  write(folder .. "/vlroute.yaml", "gateways: {prod: {virtual_layer_catalog: published}}\n")
  local selected = each_column("  %d as period_%d", ",\n")
  local documented = each_column("      - name: period_%d\n        description: Held in period %d\n", "")
  for area = 0, (count - 1) // PER_FOLDER do
    local entries = { "version: 2\nmodels:\n" }
    for n = area * PER_FOLDER, math.min((area + 1) * PER_FOLDER, count) - 1 do
      local values = { n = n, schema = "area_" .. area % 10, tag = "team_" .. n % 7, columns = selected }
      local join = "{{ ref('step_%d') }} a join {{ ref('step_%d') }} b using (id)"
      values.source = n < 10 and "(select 1 as id) a" or join:format(math.random(n) - 1, math.random(n) - 1)
      write(("%s/models/area_%d/step_%d.sql"):format(folder, area, n), (MODEL:gsub("%$(%l+)", values)))
      entries[#entries + 1] = ENTRY:format(n, n, documented)
    end
    write(("%s/models/area_%d/schema.yml"):format(folder, area), table.concat(entries))
  end
end
