-- Findings as a SARIF 2.1.0 log, for code scanning.
local bundle = require("vlroute.native.bundle")
local fs = require("vlroute.base.fs")
local json = require("vlroute.native.json")
local tables = require("vlroute.base.tables")

local RULES = {
  error = "A config, model or route is wrong",
  warning = "A config, model or route may not do what was meant",
}

---@param file string
---@return string
local function uri_of(file)
  local path = file:gsub("[^%w/._~-]", function(character)
    return ("%%%02X"):format(character:byte())
  end)
  return fs.is_absolute(file) and "file://" .. path or path
end

---@param place vlroute.Origin
---@return table
local function location_of(place)
  return {
    physicalLocation = { artifactLocation = { uri = uri_of(place.file) }, region = { startLine = place.line or 1 } },
  }
end

---@param finding vlroute.Finding
---@return table
local function result_of(finding)
  local others = tables.map(finding.places, location_of)
  local main = table.remove(others, 1)
  for i, location in ipairs(others) do
    location.id = i -- two blueprints of one file have one place, and the list allows no equal items
  end
  return {
    ruleId = "vlroute/" .. finding.severity,
    level = finding.severity,
    message = { text = finding.text },
    locations = tables.list({ main }),
    relatedLocations = others[1] and others,
  }
end

---@param severity string
---@return table
local function rule_of(severity)
  return {
    id = "vlroute/" .. severity,
    shortDescription = { text = RULES[severity] },
    defaultConfiguration = { level = severity },
  }
end

---@param findings vlroute.Finding[]
---@return string
return function(findings)
  local driver = { name = "vlroute", version = bundle.version, rules = tables.map(tables.keys(RULES), rule_of) }
  return json.encode({
    ["$schema"] = "https://json.schemastore.org/sarif-2.1.0.json",
    version = "2.1.0",
    runs = { { tool = { driver = driver }, results = tables.map(findings, result_of) } },
  }, 4) .. "\n"
end
