-- Finds the results that belong to an environment of a dbt project. Those of another target must not count.
local environment_tables = require("vlroute.config.environment_tables")
local fs = require("vlroute.base.fs")
local outcome = require("vlroute.owners.dbt.outcome")
local problems = require("vlroute.base.problems")
local read_json = require("vlroute.formats.json_file")
local results = require("vlroute.owners.dbt.results")
local tables = require("vlroute.base.tables")

---@class vlroute.DbtRun
---@field is_named boolean? # by the user
---@field is_unasked boolean? # it only lay in the project's folder, so it may be old

---@param run vlroute.DbtRun
---@param packages table<string, true>
---@return boolean # true too if it ran nothing
local function is_of(run, packages)
  for id in pairs(run.statuses) do
    if packages[id:match("^[^.]*%.([^.]*)")] then
      return true
    end
  end
  return not next(run.statuses)
end

---@param run vlroute.DbtRun
---@param source vlroute.DbtSource
---@return boolean # false if it is another loaded project's
local function check_named(run, source)
  local packages, others = {}, {}
  for _, node in ipairs(source.nodes) do
    packages[node.package_name] = true
  end
  for _, project in ipairs(source.config.projects) do
    others[project.dbt and project ~= source.project and project.dbt.name or ""] = true
  end
  local is_own, target = is_of(run, packages), source:target()
  if not is_own and is_of(run, others) then
    return false
  end
  local fault = not is_own and "are of another dbt project"
    or not run.is_telling and ("are of dbt's command %q, which does not say what was built"):format(run.command)
    or run.target
      and target
      and run.target ~= target
      and ("are of dbt's target %q, not of %q"):format(run.target, target)
  if fault then
    problems.raise({
      origin = { file = run.file },
      message = "these results " .. fault,
      help = "each dbt command writes this file anew: keep a copy of the one that built this environment, and name that",
    })
  end
  return true
end

---@param source vlroute.DbtSource
---@return vlroute.DbtRun[] # those of --dbt-results, else of tables.environments
local function named(source)
  local paths = tables.one_or_many(source.options.dbt_results)
  local written = environment_tables(source.project.settings, source.options.environment):plain("results")
  return tables.map(not paths[1] and written and { fs.join(source.project.path, written) } or paths, function(path)
    local run = tables.merge(results.read(path), { is_named = true })
    return check_named(run, source) and run or nil
  end)
end

---@param manifest string
---@param is_wanted boolean # no others are named
---@param report vlroute.Report
---@return vlroute.DbtRun? # if the same run wrote both
local function beside(manifest, is_wanted, report)
  local run = results.in_folder(fs.folder(manifest))
  if not run or run.invocation == read_json(manifest, { only = { metadata = true } }).metadata.invocation_id then
    return run
  elseif is_wanted and outcome.has_failures(run) then
    report:warn({
      origin = { file = run.file },
      message = "these results hold failures, but are of another run than the manifest, so they do not count",
      help = "if they are of the last build, name them with --dbt-results",
    })
  end
end

---Unlike a manifest, results name their target.
---@param source vlroute.DbtSource
---@return vlroute.DbtRun? # the one in the project's folder, if it is of this environment's target
local function left_behind(source)
  local run = results.in_folder(results.folder(source.project, source.config.env))
  local is_own = run and (run.target or source.project.dbt.default_target) == source:target()
  return is_own and tables.merge(run, { is_unasked = true }) or nil
end

---@param source vlroute.DbtSource # loaded
---@param report vlroute.Report
---@return vlroute.DbtRun[] # oldest first
return function(source, report)
  local runs = named(source)
  if source.manifest then
    runs[#runs + 1] = beside(source.manifest, not runs[1], report)
  elseif not runs[1] then
    runs[1] = left_behind(source)
  end
  local by_time = {}
  for i, run in ipairs(runs) do
    by_time[("%s %09d"):format(run.ended_at, i)] = run
  end
  return tables.values(by_time)
end
