local tables = require("vlroute.base.tables")
local terminal = require("vlroute.cli.terminal")

---@type vlroute.Command
return {
  order = 30,
  summary = "List the stored environments",
  examples = { "vlroute environments", "vlroute environments --format json" },
  run = require("vlroute.api").environments,
  text = function(result, paint)
    local rows = tables.map(result.environments, function(one)
      return {
        one.name,
        one.status,
        table.concat(one.projects, ", "),
        tostring(one.views),
        one.applied_at,
        one.expires_at or "never",
      }
    end)
    return rows[1] and terminal.columns(rows, paint, { "NAME", "STATUS", "PROJECTS", "VIEWS", "APPLIED", "EXPIRES" })
      or "Nothing has been applied.\n"
  end,
}
