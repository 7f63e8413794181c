local relations = require("vlroute.model.relations")
local status = require("vlroute.cli.status")
local tables = require("vlroute.base.tables")
local terminal = require("vlroute.cli.terminal")
local text = require("vlroute.cli.text")

local STYLES = { ok = "good", warning = "changed", error = "bad", skipped = "faint" }

---@param check vlroute.Diagnosis
---@return string[]
local function row_of(check)
  local subject = check.catalog and "catalog " .. check.catalog or check.subject
  if check.step then
    subject = check.step
      .. (check.catalog and check.step ~= "source" and check.step ~= "catalog" and " in " .. check.catalog or "")
  end
  return { check.status, check.gateway or "", subject, check.detail:match("[^\n]*"), style = STYLES[check.status] }
end

---@type vlroute.Command
return {
  order = 13,
  summary = "Try each gateway's connection and catalogs, and the store",
  examples = { "vlroute doctor", "vlroute doctor --write", "vlroute doctor dev -p sales -p finance" },
  arguments = { text.ENV },
  flags = { "write", "yes" },
  run = function(options)
    local result = require("vlroute.api").doctor(options)
    local has_failed = false
    for _, check in ipairs(result.checks) do
      terminal.tell_all(check.problems or {})
      has_failed = has_failed or check.status == "error"
    end
    return result, status.of_failure(has_failed)
  end,
  text = function(result, paint)
    return terminal.columns(tables.map(result.checks, row_of), paint, { "STATUS", "GATEWAY", "CHECK", "DETAIL" })
  end,
  preview = function(due, paint)
    local rows = tables.map(due.scratch, function(schema)
      return { schema.gateway, relations.show(schema) }
    end)
    return terminal.columns(rows, paint, { "GATEWAY", "SCRATCH SCHEMA" })
      .. "\nEach is made, tried with a table or a view that holds none of your data, and dropped.\n"
  end,
}
