-- Finds the specs of a user's policies, and runs them with busted in this process.
local fs = require("vlroute.base.fs")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local wording = require("vlroute.base.wording")

local specs = {}

---@class vlroute.SpecResults
---@field files string[]
---@field passed integer
---@field skipped integer
---@field failures {name: string, message: string}[]

local REPORTER = "vlroute.policy.reporter"

---@param options vlroute.GivenOptions
---@return string[]
local function policy_folders(options)
  local folders = tables.map(options.projects or {}, function(project)
    return fs.join(project, "policies")
  end)
  tables.extend(folders, tables.one_or_many(options.policies))
  return folders[1] and folders or { "policies" }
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
      found[fs.normalize(place)] = true
    end
    for _, path in ipairs(fs.list(place)) do
      if path:find("_spec%.lua$") then
        found[fs.normalize(fs.join(place, path))] = true
      end
    end
  end
  if not next(found) then
    problems.raise({
      message = ("there are no specs in %s"):format(wording.series(places, "or")),
      help = "`vlroute policy new precedence` writes a policy and its spec, policies/spec/precedence_spec.lua",
    })
  end
  return tables.keys(found)
end

---@param failed table # as busted's handlers keep it
---@return {name: string, message: string}
local function failure_of(failed)
  return { name = failed.name, message = (tostring(failed.message):gsub("\nstack traceback:.*", "")) }
end

---@param files string[]
---@param filter string?
---@return vlroute.SpecResults
function specs.run(files, filter)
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
