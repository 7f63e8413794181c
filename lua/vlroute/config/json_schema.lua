-- Writes config/schema.lua as a JSON Schema, with which an editor completes and checks vlroute.yaml.
local DESCRIPTIONS = require("vlroute.config.descriptions")
local json = require("vlroute.native.json")
local schema = require("vlroute.config.schema")
local tables = require("vlroute.base.tables")

local GATEWAY = assert(schema.fields.gateways.each.fields)
local SHARED = { [GATEWAY.connection] = "connection", [GATEWAY.model_defaults] = "model_defaults" }
local TEMPLATE = { type = "string", pattern = "\\{[{%]" } -- Jinja may stand for any value

---@type fun(rule: vlroute.Rule, path: string): table
local convert

---@param rule vlroute.Rule # of a map
---@param path string
---@return table
local function map_of(rule, path)
  if rule.each then
    return { type = { "object" }, additionalProperties = convert(rule.each, path .. ".*") }
  end
  local properties = {}
  for key in pairs(rule.others or {}) do
    properties[key] = true
  end
  for key, field in pairs(rule.fields) do
    properties[key] = convert(field, path == "" and key or path .. "." .. key)
  end
  return {
    type = { "object" },
    properties = properties,
    additionalProperties = rule == GATEWAY.connection, -- a project's own engine has keys of its own
    patternProperties = not rule.closed and { ["^(x-|[_.])"] = true } or nil, -- by custom, these hold YAML anchors
  }
end

---@param rule vlroute.Rule
---@param path string
---@return table
local function form_of(rule, path)
  if rule.type == "map" then
    return map_of(rule, path)
  elseif rule.type == "list" then
    local item = convert(assert(rule.each), path .. ".*")
    return rule.lone and { anyOf = { { type = "array", items = item }, item } } or { type = { "array" }, items = item }
  elseif rule.type == "choice" or rule.type == "boolean" then
    return { anyOf = { { enum = rule.choices or { true, false } }, TEMPLATE } }
  end
  return { type = rule.type == "duration" and { "string" } or { "string", "number", "boolean" } }
end

function convert(rule, path)
  local described = { description = DESCRIPTIONS[path] or DESCRIPTIONS[SHARED[rule]] }
  if SHARED[rule] and SHARED[rule] ~= path then
    return tables.merge(described, { allOf = { { ["$ref"] = "#/definitions/" .. SHARED[rule] } } })
  elseif rule.type == "any" then
    return described
  end
  local form = form_of(rule, path)
  if not rule.strict and not path:find("virtual_layer_catalog$") then
    table.insert(form.type or form.anyOf, form.type and "null" or { type = "null" })
  end
  return tables.merge(form, described)
end

---@return string
return function()
  local root = convert(schema, "")
  root["$schema"], root.title, root.definitions = "http://json-schema.org/draft-07/schema#", "vlroute.yaml", {}
  for rule, name in pairs(SHARED) do
    root.definitions[name] = convert(rule, name)
  end
  return json.encode(root, 4) .. "\n"
end
