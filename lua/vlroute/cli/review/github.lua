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
  local place, properties = finding.places[1], {}
  if place then
    properties[1] = "file=" .. escape(place.file, "[%%\r\n:,]")
    if place.line then
      properties[2] = "line=" .. place.line
    end
  end
  properties[#properties + 1] = "title=vlroute check"
  return ("::%s %s::%s\n"):format(finding.severity, table.concat(properties, ","), escape(finding.text, "[%%\r\n]"))
end

---@param findings vlroute.Finding[]
---@return string
return function(findings)
  return table.concat(tables.map(findings, annotation))
end
