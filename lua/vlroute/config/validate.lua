-- Holds a config against the schema, once. What passes is converted, so later code trusts it.
local Node = require("vlroute.formats.node")
local clock = require("vlroute.base.clock")
local dialects = require("vlroute.model.dialects")
local engine_facts = require("vlroute.model.engine_facts")
local misplaced = require("vlroute.config.misplaced")
local patterns = require("vlroute.config.patterns")
local schema = require("vlroute.config.schema")
local tables = require("vlroute.base.tables")
local unset = require("vlroute.config.unset")
local wording = require("vlroute.base.wording")

local ROUTE = "virtual_layer_catalog"
local BOOLEANS = {}
for yes, no in pairs({ ["true"] = "false", t = "f", yes = "no", y = "n", on = "off", ["1"] = "0" }) do
  BOOLEANS[yes], BOOLEANS[no] = true, false
end

---@param text string
---@return string? # nil if it is blank
local function trim(text)
  return text:match("^.*%S", text:find("%S"))
end

---Each gives a scalar's value, or nil and what it should have been.
---@type table<string, fun(text: string, rule: vlroute.Rule): any, string?>
local SCALARS = {
  text = function(text)
    return text
  end,
  name = function(text)
    return trim(text), "a name, not blank"
  end,
  pattern = function(text)
    return patterns.read(trim(text) or "")
  end,
  boolean = function(text)
    return BOOLEANS[text:lower()], "true or false"
  end,
  duration = function(text)
    return clock.duration(text), 'a duration, such as "in 1 week" or "36h"'
  end,
  dialect = function(text)
    local dialect, reason = dialects.find(text)
    return dialect and text, "a dialect: " .. (reason or "")
  end,
  choice = function(text, rule)
    return tables.set(rule.choices)[text:lower()] and text:lower() or nil, wording.series(rule.choices, "or")
  end,
}

---@class vlroute.Validation
---@field report vlroute.Report
---@field own_file string? # the project's vlroute.yaml, which no other tool checks
---@field is_preview boolean? # only routes are asked for

---@type fun(node: vlroute.Node, rule: vlroute.Rule, path: string, run: vlroute.Validation): vlroute.Node?
local validate

---@param key string
---@param map vlroute.Node
---@param rule vlroute.Rule # the map's
---@param report vlroute.Report
local function warn_of_unknown(key, map, rule, report)
  local node, type = map.children[key], rule.fields.type and tostring(map:plain("type")):lower()
  if type and map:get("type") and not engine_facts[type] then
    return -- a project's own engine has keys of its own
  end
  local meant = wording.nearest(key, rule.others or {})
  local may_be_secret = node.secrecy or (type and node:is_null()) -- as after a comma in a password without quotes
  report:warn({
    origin = node:origin(),
    message = ("%s is no setting that vlroute knows, so it has no effect"):format(
      may_be_secret and "a key here" or key
    ),
    help = meant and ("did you mean %s?"):format(meant) or "correct it, or remove it",
  })
end

---@param key string
---@param map vlroute.Node
---@param rule vlroute.Rule # the map's
---@param run vlroute.Validation
local function check_unused(key, map, rule, run)
  if (rule.others or {})[key] then
    return
  end
  local node, report, meant = map.children[key], run.report, wording.nearest(key, rule.fields)
  local message, help = misplaced(key, map, rule)
  if message then
    report:add({ origin = node:origin(), message = message, help = help })
  elseif meant or rule.closed then
    report:add({
      origin = node:origin(),
      message = ("%s is no setting"):format(key),
      help = meant and ("did you mean %s?"):format(meant)
        or "the settings here are " .. wording.series(tables.keys(rule.fields)),
    })
  elseif node.file == run.own_file then
    warn_of_unknown(key, map, rule, report)
  end
end

---@param node vlroute.Node
---@param rule vlroute.Rule
---@param path string
---@param run vlroute.Validation
---@return vlroute.Node
local function validate_children(node, rule, path, run)
  local checked = Node.new(node.type --[[@as "map"|"list"]], node)
  for key, child in node:entries() do
    local child_rule = rule.each or rule.fields[key]
    local kept = child ---@type vlroute.Node?
    if rule.keys and not child.unset and not key:find(rule.keys.shape) then
      kept = nil
      run.report:add({
        origin = child:origin(),
        message = ("each key of %s should be %s"):format(path, rule.keys.expected),
        help = rule.help,
      })
    elseif child_rule then
      kept = validate(child, child_rule, path == "" and key or path .. "." .. key, run)
    else
      check_unused(key, node, rule, run)
    end
    if kept and node.type == "map" then
      checked:put(key, kept)
    elseif kept and not kept:is_null() then
      checked:put(#checked.children + 1, kept)
    end
  end
  return checked
end

function validate(node, rule, path, run)
  local convert, report = SCALARS[rule.type], run.report
  local is_route = path:find(ROUTE .. "$")
  -- Left blank, a route would quietly mean "no route", and move every view.
  if rule.type == "any" or (node:is_null() and not is_route and not rule.strict) then
    return node
  elseif rule.strict and node.secrecy == "certain" then
    return report:add({
      origin = node:origin(),
      message = "this setting is shown and stored, so it cannot hold a secret",
      help = "take it from an environment variable that holds none",
    })
  elseif rule.lone and node.type == "scalar" and not node:is_null() then
    local list = Node.new("list", node)
    list.children[1] = validate(node, assert(rule.each), path, run)
    return list
  elseif not convert and node.type == rule.type and not node.unset then
    return validate_children(node, rule, path, run)
  end
  local value
  local expected = convert and "a single value" or "a " .. rule.type ---@type string?
  if convert and node.type == "scalar" then
    value, expected = convert(node:is_null() and "" or node.text or "", rule)
  end
  if node.unset and run.is_preview and rule.no_route then
    return nil
  elseif node.unset and (rule.strict or not path:find("connection%.")) then
    report:add(unset.problem(path, node))
  elseif value == nil then
    report:add({
      origin = node:origin(),
      message = ("%s should be %s"):format(path == "" and "the file" or path, expected),
      help = is_route and "name the catalog for this gateway's views, or remove the line" or rule.help,
    })
  else
    return setmetatable(tables.merge(node, { value = value }), Node)
  end
end

---@param root vlroute.Node
---@param report vlroute.Report
---@param own_file string? # the project's vlroute.yaml
---@param is_preview boolean? # a setting that decides no route may lack its environment variable
---@return vlroute.Node # without what is wrong
return function(root, report, own_file, is_preview)
  return validate(root, schema, "", { report = report, own_file = own_file, is_preview = is_preview })
    or Node.new("map", root)
end
