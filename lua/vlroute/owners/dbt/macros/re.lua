-- Python's module `re`, which dbt hands to macros as `modules.re`.
local budget = require("vlroute.formats.jinja.budget")
local functions = require("vlroute.formats.jinja.functions")
local json = require("vlroute.native.json")
local regex = require("vlroute.native.regex")
local strings = require("vlroute.formats.jinja.strings")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local signed = functions.signed

---@type table<string, any>
local re = { I = 2, IGNORECASE = 2, M = 8, MULTILINE = 8, S = 16, DOTALL = 16, X = 64, VERBOSE = 64 }
local LETTERS = { [2] = "i", [8] = "m", [16] = "s", [64] = "x" }
local ESCAPES = { n = "\n", t = "\t", r = "\r", ["\\"] = "\\" }
local STEPS_A_SEARCH = 200 -- one may backtrack for long

---@param pattern string
---@param flags integer
---@return string # for PCRE2
local function translate(pattern, flags)
  local letters = ""
  for flag, letter in pairs(LETTERS) do
    letters, flags = letters .. (flags & flag ~= 0 and letter or ""), flags & ~flag
  end
  if flags ~= 0 or pattern:find("{,") or pattern:find("%[:%a+:%]") or pattern:find("\\v") then
    values.fail("vlroute may not read the pattern %s as Python does", values.repr(pattern))
  end
  return "(?" .. letters .. ")" .. pattern:gsub("\\.", { ["\\Z"] = "\\z" })
end

---@class vlroute.PatternMatch
---@field group fun(key: any): any # its text, or None
---@field has_group fun(key: any): boolean
---@field count integer # of the pattern's groups
---@field first integer
---@field after integer

---@param pattern string
---@param text string
---@param flags integer?
---@param most integer? # 0 or nil for all
---@param anchors ("start"|"both")?
---@return vlroute.PatternMatch[]
local function find(pattern, text, flags, most, anchors)
  budget.spend(STEPS_A_SEARCH + #text * (1 + select(2, pattern:gsub("%(", ""))) / 8)
  local found, names = regex.find(translate(pattern, flags or 0), text, most or 0, anchors)
  if not found then
    values.fail("cannot use the pattern %s: %s", values.repr(pattern), names)
  end
  return tables.map(found --[[@as integer[][] ]], function(bounds)
    local function has_group(key)
      return names[key] ~= nil or math.type(key) == "integer" and key >= 0 and key < #bounds // 2
    end
    local function group(key)
      local number = names[key] or key
      if not has_group(key) then
        values.fail("the pattern has no group %s", values.repr(key))
      end
      local first = bounds[2 * number + 1]
      budget.text(first and bounds[2 * number + 2] - first or 0)
      return first and text:sub(first, bounds[2 * number + 2] - 1) or json.null
    end
    return { group = group, has_group = has_group, count = #bounds // 2 - 1, first = bounds[1], after = bounds[2] }
  end)
end

---@param match vlroute.PatternMatch
---@param unset any # stands for a group that took no part
---@return any[]
local function groups_of(match, unset)
  local groups = {}
  for number = 1, match.count do
    local text = match.group(number)
    groups[number] = text == json.null and unset or text
  end
  return values.tuple(groups)
end

for name, anchors in pairs({ search = false, match = "start", fullmatch = "both" }) do
  re[name] = signed("pattern string flags", function(pattern, text, flags)
    local match = find(pattern, text, flags, 1, anchors or nil)[1]
    if not match then
      return json.null
    end
    local object = {
      group = signed("group", function(key)
        return match.group(key or 0)
      end),
      groups = signed("default", function(default)
        return groups_of(match, values.or_none(default))
      end),
    }
    return values.object("a match", object, function(key)
      return match.has_group(tonumber(key) or key) and match.group(tonumber(key) or key) or nil
    end)
  end)
end

re.findall = signed("pattern string flags", function(pattern, text, flags)
  return tables.map(find(pattern, text, flags), function(match)
    local groups = groups_of(match, "")
    return groups[2] and groups or groups[1] or match.group(0)
  end)
end)

---@param text string
---@param matches vlroute.PatternMatch[]
---@param instead fun(match: vlroute.PatternMatch): any[]
---@return any[] # what lies between the matches, with what stands for each
local function cut(text, matches, instead)
  local pieces, at = tables.list(), 1
  for _, match in ipairs(matches) do
    pieces[#pieces + 1], at = text:sub(at, match.first - 1), match.after
    tables.extend(pieces, instead(match))
  end
  return tables.extend(pieces, { text:sub(at) })
end

re.split = signed("pattern string maxsplit flags", function(pattern, text, most, flags)
  return cut(text, find(pattern, text, flags, most), function(match)
    return groups_of(match, json.null)
  end)
end)

---@param template string
---@param match vlroute.PatternMatch
---@return string[]
local function expand(template, match)
  local pieces, at = {}, 1
  budget.text(#template)
  while at <= #template do
    local plain, mark, after = template:match("^([^\\]*)\\?(.?)()", at)
    local key, rest = template:match(mark == "g" and "^g<([%w_]+)>()" or "^([1-9]%d?)()", after - 1)
    local added = mark == "" and "" or key and match.group(tonumber(key) or key) or ESCAPES[mark]
    if not added and mark:find("%w") then
      values.fail("vlroute does not know \\%s in a replacement", mark)
    end
    budget.items(1)
    pieces[#pieces + 1] = plain .. (added == json.null and "" or added or "\\" .. mark)
    at = mark ~= "" and rest or after
  end
  return pieces
end

re.sub = signed("pattern repl string count flags", function(pattern, template, text, most, flags)
  return strings.join(
    "",
    cut(text, find(pattern, text, flags, most), function(match)
      return expand(template, match)
    end)
  )
end)

re.escape = signed("pattern", function(text)
  return (text:gsub("[][(){}?*+|^$\\.&~#%s-]", "\\%0"))
end)

re.compile = signed("pattern flags", function(pattern, flags)
  local compiled = {}
  for _, name in ipairs({ "search", "match", "fullmatch", "findall" }) do
    compiled[name] = signed("string", function(text)
      return re[name](pattern, text, flags)
    end)
  end
  compiled.split = signed("string maxsplit", function(text, most)
    return re.split(pattern, text, most, flags)
  end)
  compiled.sub = signed("repl string count", function(template, text, most)
    return re.sub(pattern, template, text, most, flags)
  end)
  return values.object("a pattern", compiled)
end)

return values.object("modules.re", re)
