local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local status = require("vlroute.cli.status")
local text = require("vlroute.cli.text")

---@type vlroute.Flag
local OUT = {
  "-o --out",
  "Also save it in this file, for `apply --plan`",
  name = "plan_file",
  value = "FILE",
  cli_only = true,
  convert = function(file)
    return file ~= "-" and file or nil, "a plan is saved in a file; to print one, pass --format json"
  end,
}

---@type vlroute.Command
return {
  order = 20,
  summary = "Show what an apply would do",
  examples = {
    "vlroute plan",
    "vlroute plan dev --format sql",
    "vlroute plan --format markdown",
    "vlroute plan --inspect --out plan.json --exit-code",
  },
  arguments = { text.ENV },
  flags = {
    OUT,
    "exit_code",
    "inspect",
    "include_unmodified",
    "remove_projects",
    "allow_removals",
    "keep_old",
    "renamed",
    "rebuild",
    "take_over",
    "republish",
  },
  run = function(options, args)
    options.sql, options.save = args.format == "sql", args.plan_file ~= nil
    local warnings, tell = {}, options.on_warning
    function options.on_warning(problem)
      warnings[#warnings + 1] = problem
      tell(problem)
    end
    local result = require("vlroute.api").plan(options) --[[@as table]]
    if args.plan_file then
      fs.write(args.plan_file, json.encode(result, 2) .. "\n")
    end
    result.seal = nil
    -- The readers of a pull request never see standard error.
    result.warnings = args.format == "markdown" and warnings or nil
    local differs = result.actions[1] or result.changed_models > 0
    return result, args.exit_code and differs and status.DIFFERENT or status.DONE
  end,
  text = text.plan,
  formats = {
    markdown = function(result)
      return require("vlroute.cli.review.markdown")(result, result.warnings)
    end,
    sql = function(result)
      return result.sql
    end,
  },
}
