local status = require("vlroute.cli.status")
local tables = require("vlroute.base.tables")
local terminal = require("vlroute.cli.terminal")
local text = require("vlroute.cli.text")

local STYLES = { ok = "good", warning = "changed", error = "bad" }

---@param check vlroute.Diagnosis
---@return string[]
local function row_of(check)
  local subject = check.catalog and "catalog " .. check.catalog or check.subject
  return { check.status, check.gateway or "", subject, check.detail:match("[^\n]*"), style = STYLES[check.status] }
end

---@type vlroute.Command
return {
  order = 13,
  summary = "Try each gateway's connection and catalogs, and the store",
  examples = { "vlroute doctor", "vlroute doctor dev -p sales -p finance" },
  arguments = { text.ENV },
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
}
