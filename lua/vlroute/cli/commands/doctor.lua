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

---@param check vlroute.Diagnosis
---@return boolean
local function has_failed(check)
  return check.status == "error"
end

---@type vlroute.Command
return {
  order = 13,
  summary = "Try each gateway's connection and catalogs, and the store",
  examples = { "vlroute doctor", "vlroute doctor dev -p sales -p finance" },
  arguments = { text.ENV },
  run = function(options)
    local result = require("vlroute.api").doctor(options)
    for _, check in ipairs(result.checks) do
      terminal.tell_all(check.problems or {})
    end
    return result
  end,
  formats = {
    text = function(result, paint)
      return terminal.columns(tables.map(result.checks, row_of), paint, { "STATUS", "GATEWAY", "CHECK", "DETAIL" })
    end,
  },
  status = function(result)
    return status.of_failure(tables.filter(result.checks, has_failed)[1])
  end,
}
