local problems = require("vlroute.base.problems")
local system = require("vlroute.native.system")
local text = require("vlroute.cli.text")

---@type vlroute.Command
return {
  order = 21.5,
  summary = "Run SQLMesh or dbt and then apply, while other deploys wait",
  examples = {
    "vlroute deploy -- sqlmesh plan",
    "vlroute deploy --yes --wait 30m -- sqlmesh plan dev --auto-apply --no-prompts",
    "vlroute deploy prod --yes -- dbt build --target prod",
    "vlroute deploy prod --yes -- ./build.sh",
  },
  arguments = { { "env", "The environment (default: the one in SQLMesh's command, else as for apply)", count = "?" } },
  wraps = "The program that builds the tables, and its arguments; no shell reads them",
  flags = {
    "yes",
    "wait",
    "include_unmodified",
    "remove_projects",
    "allow_removals",
    "keep_old",
    "renamed",
    "take_over",
    "republish",
  },
  run = function(options, args)
    -- Once the command has run, it is too late to find that nobody can be asked.
    if not args.yes and not system.is_terminal(io.stdin) then
      problems.raise({
        message = "this would change the warehouse, and there is no terminal to ask on",
        help = "pass --yes, before the `--`; the command was not run",
      })
    end
    return require("vlroute.api").deploy(args.rest, options)
  end,
  text = text.applied,
  preview = text.plan,
}
