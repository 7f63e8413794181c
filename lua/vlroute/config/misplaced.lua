-- Knows the settings that must never be passed over, wherever they stand and however they are misspelt.
local engine_facts = require("vlroute.model.engine_facts")
local schema = require("vlroute.config.schema")
local wording = require("vlroute.base.wording")

local ROUTE = "virtual_layer_catalog"
local GATEWAY = schema.fields.gateways.each --[[@as vlroute.Rule]]
local ON_A_GATEWAY = "set it on a gateway, beside its connection: gateways.NAME."
local PLACES = { publish = ON_A_GATEWAY .. "publish", policies = "set it at the top of vlroute.yaml, as `policies`" }
local OTHER_FORMS = { publishing = "publish", policy = "policies" }

---@param key string
---@param map vlroute.Node
---@param rule vlroute.Rule
---@return string? # publish or policies
local function meant_by(key, map, rule)
  local type = rule.fields.type and map:plain("type")
  if type and not engine_facts[tostring(type):lower()] then -- a project's own engine has keys of its own
    return key == "publish" and map.children[key].type == "map" and key or nil
  elseif key:find("^x%-") or key:find("^[_.]") then -- by custom, such a key only holds a YAML anchor
    return nil
  end
  return OTHER_FORMS[key:lower()] or wording.nearest(key, PLACES)
end

---@param key string # one that the rule lacks
---@param map vlroute.Node
---@param rule vlroute.Rule # the map's
---@return string? message
---@return string? help
return function(key, map, rule)
  local meant, elsewhere = meant_by(key, map, rule), key .. " does not belong here"
  if not rule.fields[ROUTE] and wording.nearest(key, { [ROUTE] = true }) then
    return elsewhere, ON_A_GATEWAY .. ROUTE
  elseif meant and rule.fields[meant] then
    return key .. " is no setting", ("did you mean %s?"):format(meant)
  elseif meant then
    return elsewhere, PLACES[meant]
  elseif rule == GATEWAY and GATEWAY.fields.publish.fields[key] then
    return elsewhere, "set it under publish: gateways.NAME.publish." .. key
  end
end
