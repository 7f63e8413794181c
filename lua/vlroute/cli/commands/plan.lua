local fs = require("vlroute.fs")
local json = require("vlroute.native.json")
local text = require("vlroute.cli.text")

---@type vlroute.Command
return {
  order = 20,
  summary = "Show how the files differ from the stored environment",
  examples = { "vlroute plan", "vlroute plan dev --format sql", "vlroute plan --out plan.json --exit-code" },
  arguments = { text.ENV },
  flags = { "out", "exit_code", "include_unmodified", "remove_projects", "allow_removals", "keep_old", "rebuild" },
  run = function(options, args)
    options.sql, options.save = args.format == "sql", args.out ~= nil
    local result = require("vlroute").plan(options)
    if args.out then
      fs.write(args.out, json.encode(result, 2) .. "\n")
    end
    result.seal = nil
    return result
  end,
  formats = {
    text = text.plan,
    sql = function(result)
      return result.sql
    end,
  },
  status = function(result, args)
    return args.exit_code and (result.actions[1] or result.changed_models > 0) and 3 or 0
  end,
}
