-- Reads one run_results.json, in which dbt says how each node of a run ended.
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local read_json = require("vlroute.formats.json_file")
local shape = require("vlroute.base.shape")
local tables = require("vlroute.base.tables")

local results = {}

results.FILE = "run_results.json"

---@class vlroute.DbtRun
---@field file string
---@field invocation string? # a manifest of the same run has the same
---@field ended_at string # in ISO 8601, or empty
---@field command string
---@field target string? # nil if dbt took the profile's default
---@field is_deferred boolean # what it did not build, it read from another environment
---@field is_telling boolean # its statuses say what was built or tested
---@field statuses table<string, string> # by node id

local READ = {
  metadata = tables.words("dbt_schema_version invocation_id generated_at"),
  args = tables.words("which target defer"),
  results = tables.words("unique_id status"),
}
local SHAPE = {
  metadata = { ["dbt_schema_version?"] = "string", ["invocation_id?"] = "string", ["generated_at?"] = "string" },
  ["args?"] = { ["which?"] = "string" },
  ["results?"] = { { unique_id = "string", status = "string" } },
}

-- These report "success" for a node whether or not it has a table.
local SILENT_COMMANDS = tables.words("compile generate show list ls parse run-operation freshness clone")

---@param path string
---@param message string
local function fail(path, message)
  problems.raise({
    origin = { file = path },
    message = message,
    help = "use the run_results.json that `dbt build` wrote, as it wrote it",
  })
end

---@param path string
---@return table
local function decode(path)
  if not fs.is_file(path) then
    fail(path, "there is no such file of dbt's results")
  end
  local root = read_json(path, { only = READ })
  local schema = type(root) == "table" and type(root.metadata) == "table" and root.metadata.dbt_schema_version
  if
    type(root) ~= "table"
    or not (root.results or root.args)
    or schema and not tostring(schema):find("run%-results")
  then
    fail(path, "these are not the results of a dbt run")
  end
  local field, expected = shape.misfit(SHAPE, root)
  if field then
    fail(path, ("in these results, %s should be of type %s"):format(field:sub(2), expected))
  end
  return root
end

---@param path string
---@return vlroute.DbtRun
function results.read(path)
  local root, statuses = decode(path), {}
  local args = root.args or {}
  for _, result in ipairs(root.results or {}) do
    statuses[result.unique_id] = result.status
  end
  return {
    file = path,
    invocation = root.metadata.invocation_id,
    ended_at = root.metadata.generated_at or "",
    command = args.which or "build",
    target = args.target and tostring(args.target),
    is_deferred = args.defer == true,
    is_telling = not SILENT_COMMANDS[args.which],
    statuses = statuses,
  }
end

---@param folder string
---@return vlroute.DbtRun? # the one that dbt last left there
function results.in_folder(folder)
  local path = fs.join(folder, results.FILE)
  return fs.is_file(path) and results.read(path) or nil
end

---Where dbt writes a project's manifest and results, unless its command says otherwise.
---@param project vlroute.Project
---@param env table<string, string>
---@return string
function results.folder(project, env)
  local folder = env.DBT_ENGINE_TARGET_PATH or env.DBT_TARGET_PATH or project.dbt.file:plain("target-path") or "target"
  return fs.join(project.path, tostring(folder))
end

return results
