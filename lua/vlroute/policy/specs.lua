-- Finds the specs of a user's policies, and runs them with busted in this process.
local fs = require("vlroute.base.fs")
local listed = require("vlroute.config.policy_folders")
local problems = require("vlroute.base.problems")
local sources = require("vlroute.config.sources")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local specs = {}

---@class vlroute.SpecResults
---@field files string[]
---@field passed integer
---@field skipped integer
---@field failures {name: string, message: string}[]

local REPORTER = "vlroute.policy.reporter"

---What the run of specs that is under way was given.
---@type vlroute.GivenOptions
local run_options = {}

---@param project string # its folder
---@param options vlroute.GivenOptions
---@return string[] # the folders that it lists, then its own
local function layers_of(project, options)
  local alone = { projects = { project }, env = options.env or system.environment() }
  local config_file = project == ((options.projects or {})[1] or ".") and options.config or nil
  local env = problems.try(sources.env, alone, problems.report()) or alone.env
  return tables.join(listed.read(project, config_file, env), { fs.join(project, "policies") })
end

---@param options vlroute.GivenOptions
---@return string[]
local function projects_of(options)
  return (options.projects or {})[1] and options.projects or { not options.policies and "." or nil }
end

---@param options vlroute.GivenOptions
---@return string[]
local function policy_folders(options)
  local folders = {}
  for _, project in ipairs(projects_of(options)) do
    tables.extend(folders, layers_of(project, options))
  end
  return tables.extend(folders, tables.one_or_many(options.policies))
end

---The layers with which a folder's specs run: those that a project lists beneath it, and then the folder.
---@param folder string
---@return string[]
function specs.layers(folder)
  local home = fs.name(folder) == "policies" and fs.folder(folder) or nil
  for _, project in ipairs(tables.join(projects_of(run_options), { home })) do
    local layers = layers_of(project, run_options)
    for i, layer in ipairs(layers) do
      if fs.canonical(layer) == fs.canonical(folder) then
        return tables.slice(layers, 1, i)
      end
    end
  end
  return { folder }
end

---@param given string[] # files or folders; without any, the policies that the options name
---@param options vlroute.GivenOptions
---@return string[] files
function specs.find(given, options)
  for _, place in ipairs(given) do
    if not fs.is_file(place) and not fs.is_folder(place) then
      problems.raise({ origin = { file = place }, message = "no such file or folder" })
    end
  end
  local places = given[1] and given or policy_folders(options)
  local found = {}
  for _, place in ipairs(places) do
    if fs.is_file(place) then
      found[fs.canonical(place)] = fs.normalize(place)
    end
    for _, path in ipairs(fs.list(place)) do
      if path:find("_spec%.lua$") then
        found[fs.canonical(fs.join(place, path))] = fs.normalize(fs.join(place, path))
      end
    end
  end
  if not next(found) then
    problems.raise({
      message = ("there are no specs in %s"):format(wording.series(places, "or")),
      help = "`vlroute policy new precedence` writes a policy and its spec, policies/spec/precedence_spec.lua",
    })
  end
  return tables.distinct(tables.values(found))
end

---@param failed table # as busted's handlers keep it
---@return {name: string, message: string}
local function failure_of(failed)
  return { name = failed.name, message = (tostring(failed.message):gsub("\nstack traceback:.*", "")) }
end

---@param files string[]
---@param filter string?
---@param options vlroute.GivenOptions
---@return vlroute.SpecResults
function specs.run(files, filter, options)
  run_options = options
  local is_installed, runner = pcall(require, "busted.runner")
  if not is_installed then
    problems.raise({
      message = "specs need busted for Lua 5.4, and it cannot be loaded",
      help = "install it: `apt install lua-busted`, or `luarocks --lua-version 5.4 install busted`",
    })
  end
  local handler
  package.preload[REPORTER] = function()
    return function()
      handler = require("busted.outputHandlers.base")()
      return handler
    end
  end
  _G.arg = tables.extend({ [0] = "vlroute", "--output=" .. REPORTER, "--no-auto-insulate" }, files)
  if filter then
    table.insert(arg, 1, "--filter=" .. filter)
  end
  -- busted ends a run that has failures with os.exit.
  local exit, ended = os.exit, {}
  rawset(os, "exit", function()
    error(ended)
  end)
  local ok, fault = pcall(runner, { standalone = false })
  rawset(os, "exit", exit)
  if not ok and fault ~= ended then
    problems.raise({ message = "busted could not run: " .. tostring(fault) })
  elseif not handler then
    problems.raise({ message = "busted could not run" })
  end
  local failures = tables.map(tables.extend(handler.failures, handler.errors), failure_of)
  if handler.successesCount + handler.pendingsCount + #failures == 0 then
    problems.raise({ message = filter and "no test matches the filter" or "the specs hold no tests" })
  end
  return { files = files, passed = handler.successesCount, skipped = handler.pendingsCount, failures = failures }
end

return specs
