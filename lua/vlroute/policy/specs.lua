-- Finds the specs of a user's policies, and runs them with busted in this process.
local fs = require("vlroute.fs")
local problems = require("vlroute.problems")
local tables = require("vlroute.tables")
local wording = require("vlroute.wording")

local specs = {}

---@class vlroute.SpecResults
---@field files string[]
---@field passed integer
---@field skipped integer
---@field failures {name: string, message: string}[]

local REPORTER = "vlroute.policy.reporter"

---@param places string[] # files or folders; without any, the policies that the options name
---@param options vlroute.GivenOptions
---@return string[] files
function specs.find(places, options)
  if not places[1] then
    places = tables.map(options.projects or {}, function(project)
      return fs.join(project, "policies")
    end)
    places[#places + 1] = options.policies
    places[1] = places[1] or "policies"
  else
    for _, place in ipairs(places) do
      if not fs.is_file(place) and not fs.is_folder(place) then
        problems.raise({ origin = { file = place }, message = "no such file or folder" })
      end
    end
  end
  local found = {}
  for _, place in ipairs(places) do
    found[fs.normalize(place)] = fs.is_file(place) or nil
    for _, path in ipairs(fs.list(place)) do
      found[fs.normalize(fs.join(place, path))] = path:find("_spec%.lua$")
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
  table.insert(arg, 1, filter and "--filter=" .. filter or "--no-lazy")
  -- busted ends a run that has failures with os.exit.
  local exit, ended = os.exit, {}
  rawset(os, "exit", function()
    error(ended)
  end)
  local ok, fault = pcall(runner, { standalone = false })
  rawset(os, "exit", exit)
  if not ok and fault ~= ended or not handler then
    problems.raise({ message = "busted could not run" .. (fault ~= ended and ": " .. tostring(fault) or "") })
  end
  local failures = tables.map(tables.extend(handler.failures, handler.errors), failure_of)
  if handler.successesCount + handler.pendingsCount + #failures == 0 then
    problems.raise({ message = filter and "no test matches the filter" or "the specs hold no tests" })
  end
  return { files = files, passed = handler.successesCount, skipped = handler.pendingsCount, failures = failures }
end

return specs
