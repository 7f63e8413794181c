local fs = require("vlroute.fs")
local text = require("vlroute.cli.text")

---@param result {text: string}
---@return string
local function as_is(result)
  return result.text
end

---@type vlroute.Command
return {
  order = 22,
  summary = "Write the routes and the pending plan as one HTML page",
  examples = { "vlroute report --out report.html", "vlroute report dev -p sales -p finance > report.html" },
  arguments = { text.ENV },
  flags = { "out", "include_unmodified", "remove_projects", "allow_removals", "keep_old", "rebuild" },
  run = function(options, args)
    local overview = require("vlroute").report(options)
    if not overview.plan then
      options.on_warning({ severity = "warning", message = "the report has no plan", notes = overview.plan_errors })
    end
    local written
    if args.format == "json" then
      written = require("vlroute.cli.json")(overview)
    else
      written = require("vlroute.review.page")(overview)
    end
    if args.out and args.out ~= "-" then
      fs.write(args.out, written)
      return { text = "" }
    end
    return { text = written }
  end,
  formats = { text = as_is, html = as_is, json = as_is },
}
