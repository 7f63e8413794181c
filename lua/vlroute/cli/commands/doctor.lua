local tables = require("vlroute.tables")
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
    local result = require("vlroute").doctor(options)
    for _, check in ipairs(result.checks) do
      for _, problem in ipairs(check.problems or {}) do
        terminal.tell(problem)
      end
    end
    return result
  end,
  formats = {
    text = function(result, paint)
      return terminal.columns(tables.map(result.checks, row_of), paint, { "STATUS", "GATEWAY", "CHECK", "DETAIL" })
    end,
  },
  status = function(result)
    for _, check in ipairs(result.checks) do
      if check.status == "error" then
        return 1
      end
    end
    return 0
  end,
}
