-- Findings as GitHub Actions' workflow commands, which annotate a pull request's lines.
local tables = require("vlroute.base.tables")

local ESCAPES = { ["%"] = "%25", ["\r"] = "%0D", ["\n"] = "%0A", [":"] = "%3A", [","] = "%2C" }

---@param text string
---@param special string # a pattern for the characters that would end it
---@return string
local function escape(text, special)
  return (text:gsub(special, ESCAPES):gsub("[\0-\8\11-\31\127]", "?"))
end

---@param finding vlroute.Finding
---@return string
local function annotation(finding)
  local place = finding.places[1]
  local file = place and ("file=%s,"):format(escape(place.file, "[%%\r\n:,]")) or ""
  local line = place and place.line and ("line=%d,"):format(place.line) or ""
  return ("::%s %s%stitle=vlroute check::%s\n"):format(finding.severity, file, line, escape(finding.text, "[%%\r\n]"))
end

---@param findings vlroute.Finding[]
---@return string
return function(findings)
  return table.concat(tables.map(findings, annotation))
end
