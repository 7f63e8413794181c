local page = require("vlroute.cli.review.page")
local text = require("vlroute.cli.text")

---@type vlroute.Command
return {
  order = 22,
  summary = "Write the routes and the pending plan as one HTML page",
  examples = { "vlroute report --out report.html", "vlroute report dev -p sales -p finance > report.html" },
  arguments = { text.ENV },
  flags = {
    "out",
    "from_files",
    "include_unmodified",
    "remove_projects",
    "allow_removals",
    "keep_old",
    "renamed",
    "rebuild",
    "take_over",
    "republish",
  },
  run = function(options)
    local overview = require("vlroute.api").report(options)
    if not overview.plan then
      options.on_warning({ severity = "warning", message = "the report has no plan", notes = overview.plan_errors })
    end
    return overview
  end,
  text = page,
  formats = { html = page },
}
