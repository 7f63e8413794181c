-- Stands in for dbt in specs: makes tables, and writes the manifest and the results that a run would leave.
local json = require("vlroute.native.json")
local projects = require("spec.owners.dbt.projects")
local tables = require("vlroute.base.tables")

local built = {}

built.SCHEMAS = { dev = "sandbox", ci = "pr_12", prod = "s" }

-- A project with a target for pull requests. All are routed to `pub`.
function built.project(files)
  return projects.shop(tables.merge({
    ["profiles.yml"] = projects.PROFILE .. "    ci: {type: duckdb, path: wh.duckdb, schema: pr_12}\n",
    ["vlroute.yaml"] = [[
gateways:
  prod: {virtual_layer_catalog: pub}
  dev: {virtual_layer_catalog: pub}
  ci: {virtual_layer_catalog: pub}
]],
  }, files))
end

-- Makes tables such as "s.orders", each with its own name as its one value.
function built.tables(box, ...)
  local statements = tables.map({ ... }, function(name)
    local statement = "CREATE SCHEMA IF NOT EXISTS wh.%s; CREATE OR REPLACE TABLE wh.%s AS SELECT '%s' AS origin"
    return statement:format(name:match("[^.]*"), name, name)
  end)
  box:sql(table.concat(statements, ";"), "wh.duckdb")
end

local count = 0

-- The text of a run_results.json. Each has a later time than the last.
function built.results(statuses, args, invocation)
  count = count + 1
  return json.encode({
    metadata = {
      dbt_schema_version = "dbt/run-results/v6.json",
      invocation_id = invocation or "run " .. count,
      generated_at = ("2026-01-01T00:00:00.%06dZ"):format(count),
    },
    args = tables.merge({ which = "build", target = "prod" }, args),
    results = tables.map(tables.keys(statuses), function(id)
      return { unique_id = id, status = statuses[id] }
    end),
  }, 2)
end

-- Writes target/manifest.json and, if there are statuses, the results of the same run.
function built.run(box, nodes, statuses, args)
  local invocation, placed, unit_tests = "run " .. count + 1, {}, {}
  for id, fields in pairs(nodes) do
    local schema = built.SCHEMAS[args and args.target or "prod"]
    if id:find("^unit_test") then
      unit_tests[id] = fields
    else
      placed[id] = tables.merge({ schema = schema }, fields)
    end
  end
  local manifest = json.decode(projects.manifest(placed, { invocation_id = invocation }))
  box:write({ ["target/manifest.json"] = json.encode(tables.merge(manifest, { unit_tests = unit_tests })) })
  if statuses or box:exists("target/run_results.json") then
    box:write({ ["target/run_results.json"] = statuses and built.results(statuses, args, invocation) or false })
  end
end

-- A test's node: a generic one if it is attached to its first parent.
function built.test(is_attached, ...)
  return { attached_node = is_attached and ... or nil, depends_on = { nodes = { ... } } }
end

return built
