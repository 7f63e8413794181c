-- Reads a config file that holds Jinja, and marks each setting that a secret or a missing variable went into.
--
-- A value may pass through filters, `set` and YAML's escapes, so the result cannot be searched for it. Instead the
-- file is rendered again with something else in that value's place, and the two results are compared.
local jinja = require("vlroute.formats.jinja")
local problems = require("vlroute.base.problems")
local secrets = require("vlroute.base.secrets")
local values = require("vlroute.formats.jinja.values")
local yaml = require("vlroute.formats.yaml")

local UNSET_MARK = "vlrouteunset"

---@alias vlroute.Lookup fun(name: string, is_required: boolean): any

---@param text string
---@param file string
---@param look_up vlroute.Lookup
---@return vlroute.Node
local function render(text, file, look_up)
  local globals = {}
  function globals.env_var(name, default)
    return look_up(name, default == nil) or values.or_none(default)
  end
  function globals.var(_, default)
    return values.or_none(default)
  end
  function globals.user()
    return look_up("LOGNAME", false)
      or look_up("USER", false)
      or look_up("LNAME", false)
      or look_up("USERNAME", false)
      or globals.env_var("USER")
  end
  local rendered, lines = jinja.render(text, file, globals)
  return yaml.parse(rendered, file, { lines = lines })
end

---Visits each value with its text and its twin's, and each entry of a map with its key and its twin's.
---@param node vlroute.Node
---@param twin vlroute.Node? # the same place in the other rendering
---@param visit fun(node: vlroute.Node, text: string, twin_text: string?)
local function compare(node, twin, visit)
  twin = twin and twin.type == node.type and twin or nil
  if node.type == "scalar" then
    return visit(node, node.text, twin and twin.text)
  end
  local position = 0
  for key, child in node:entries() do
    position = position + 1
    local twin_key = position ---@type (string|integer)?
    if node.type == "map" then
      twin_key = twin and twin.keys[position]
      visit(child, key, twin_key --[[@as string?]])
    end
    compare(child, twin and twin.children[twin_key], visit)
  end
end

---Another text with the same punctuation, so that YAML and filters treat it alike.
---@param secret string
---@return string
local function disguise(secret)
  local other = secret:gsub("\\?%w", function(character)
    if #character == 1 then
      return character:find("%d") and tostring(character % 9 + 1) or character:lower() == "a" and "b" or "a"
    end
  end)
  return other ~= secret and other or secret .. "a"
end

---@param root vlroute.Node
---@param again fun(look_up: vlroute.Lookup): vlroute.Node?
---@param env table<string, string>
---@param missing string[] # the variables that were asked for without a default
local function mark_unset(root, again, env, missing)
  local stand_ins = {}
  for number, name in ipairs(missing) do
    stand_ins[name] = stand_ins[name] or values.traced_none(UNSET_MARK .. number .. "x")
  end
  local twin = again(function(name, is_required)
    return env[name] or is_required and stand_ins[name]
  end)
  compare(root, twin, function(node, text, twin_text)
    if not twin_text then
      node.unset = node.unset or text:find("None", 1, true) and missing[1]
    elseif text:lower():find("none", 1, true) or text:find("0", 1, true) then -- as `int` makes it
      node.unset = node.unset or missing[tonumber(twin_text:lower():match(UNSET_MARK .. "(%d+)x"))]
    end
  end)
end

---@param text string
---@param file string
---@param env table<string, string>
---@return vlroute.Node
return function(text, file, env)
  local missing, by_secrecy = {}, { possible = {}, certain = {} }
  local root = render(text, file, function(name, is_required)
    local secrecy = env[name] and secrets.add_environment_variable(name, env[name])
    if secrecy then
      by_secrecy[secrecy][name] = true
    elseif not env[name] and is_required then
      table.insert(missing, tostring(name))
    end
    return env[name]
  end)
  ---@param look_up vlroute.Lookup
  local function again(look_up)
    return problems.try(render, text, file, look_up)
  end
  if missing[1] then
    mark_unset(root, again, env, missing)
  end
  for _, secrecy in ipairs({ "possible", "certain" }) do
    if next(by_secrecy[secrecy]) then
      local twin = again(function(name)
        return by_secrecy[secrecy][name] and disguise(env[name]) or env[name]
      end)
      compare(root, twin, function(node, written, twin_text)
        node.secrecy = written ~= twin_text and secrecy or node.secrecy
      end)
    end
  end
  return root
end
