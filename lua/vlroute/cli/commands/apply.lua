local json_file = require("vlroute.formats.json_file")
local problems = require("vlroute.base.problems")
local text = require("vlroute.cli.text")

---@type vlroute.Command
return {
  order = 21,
  summary = "Publish, move and drop views until the warehouse matches the project",
  examples = {
    "vlroute apply",
    "vlroute apply dev --yes",
    "vlroute apply --keep-old 7d",
    "vlroute apply --plan plan.json --yes",
  },
  arguments = { text.ENV },
  flags = {
    "yes",
    "wait",
    "plan",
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
    options.saved_plan = args.plan and json_file(args.plan)
    if args.plan and type(options.saved_plan) ~= "table" then
      problems.raise({
        origin = { file = args.plan },
        message = "this is not a plan",
        help = "make one with `vlroute plan --out`",
      })
    end
    return require("vlroute.api").apply(options)
  end,
  text = text.applied,
  preview = text.plan,
}
