local fs = require("vlroute.fs")
local json = require("vlroute.native.json")
local text = require("vlroute.cli.text")

---@type vlroute.Command
return {
  order = 20,
  summary = "Show how the files differ from the stored environment",
  examples = {
    "vlroute plan",
    "vlroute plan dev --format sql",
    "vlroute plan --format markdown",
    "vlroute plan --out plan.json --exit-code",
  },
  arguments = { text.ENV },
  flags = { "out", "exit_code", "include_unmodified", "remove_projects", "allow_removals", "keep_old", "rebuild" },
  run = function(options, args)
    options.sql, options.save = args.format == "sql", args.out ~= nil
    local warnings, tell = {}, options.on_warning
    function options.on_warning(problem)
      warnings[#warnings + 1] = problem
      tell(problem)
    end
    local result = require("vlroute").plan(options) --[[@as table]]
    if args.out then
      fs.write(args.out, json.encode(result, 2) .. "\n")
    end
    result.seal = nil
    -- The readers of a pull request never see standard error.
    result.warnings = args.format == "markdown" and warnings or nil
    return result
  end,
  formats = {
    text = text.plan,
    markdown = function(result)
      return require("vlroute.review.markdown")(result, result.warnings)
    end,
    sql = function(result)
      return result.sql
    end,
  },
  status = function(result, args)
    return args.exit_code and (result.actions[1] or result.changed_models > 0) and 3 or 0
  end,
}
