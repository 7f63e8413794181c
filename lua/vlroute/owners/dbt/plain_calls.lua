-- Most models use Jinja only to call config(), ref() and source() with values that are written out. One pattern reads
-- those, many times faster than calls.lua runs them, and gives the same.
local json = require("vlroute.native.json")
local lpeg = require("lpeg")
local models = require("vlroute.model.models")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local DEEPEST = 3 -- of lists and dicts

-- Each gives a list of the calls up to the first tag that is not plain, and the place where it stopped.
local ALL_CALLS, CONFIG_CALLS
do
  local P, R, S, C, Cc, Cg, Cp, Ct = lpeg.P, lpeg.R, lpeg.S, lpeg.C, lpeg.Cc, lpeg.Cg, lpeg.Cp, lpeg.Ct
  local space, trim, letter = S(" \t\n") ^ 0, S("-+") ^ -1, R("az", "AZ") + "_"
  local function series(open, item, close)
    return open * space * (item * space * ("," * space + #P(close))) ^ 0 * close
  end
  local text = "'" * C((1 - S("'\\")) ^ 0) * "'" + '"' * C((1 - S('"\\')) ^ 0) * '"'
  local constant = S("Tt") * "rue" * Cc(true) + S("Ff") * "alse" * Cc(false) + S("Nn") * "one" * Cc(json.null)
  local scalar = text + R("09") ^ 1 / tonumber + constant
  local value = scalar
  for _ = 1, DEEPEST do
    local list, dict = series("[", value, "]"), series("{", text * space * ":" * space * value, "}")
    value = scalar + Ct(list) / tables.list + Ct(dict) / values.dict
  end
  local function name(field)
    return space * Cg(text, field) * space
  end
  local keyword = C(letter * (letter + R("09")) ^ 0) * space * "=" * space * value
  local config = "config" * space * series("(", keyword, ")")
  local ref = "ref" * space * "(" * (name("package") * ",") ^ -1 * name("name") * ")"
  local source = "source" * space * "(" * name("source") * "," * name("table") * ")"
  local open = "{{" * trim * space
  local comment = "{#" * (1 - P("#}")) ^ 0 * "#}"
  local function template(parent)
    local call = (Ct(Cp() * open * config) + open * parent) * space * trim * "}}"
    return Ct(((1 - P("{")) ^ 1 + call + comment + "{" * -S("{%#")) ^ 0) * Cp()
  end
  ALL_CALLS, CONFIG_CALLS = template(Ct(ref + source)), template((ref + source) / 0)
end

---@param found vlroute.DbtCalls
---@param call any[] # its place, then keys and values in turn
---@param origin vlroute.Origin
---@return boolean # false if it repeats a key
local function add_settings(found, call, origin)
  for i = 2, #call, 2 do
    for earlier = 2, i - 2, 2 do
      if call[earlier] == call[i] then
        return false
      end
    end
    found[#found + 1] = { key = call[i], value = call[i + 1], origin = origin }
  end
  return true
end

---@param text string
---@param file string
---@param wants_parents boolean
---@return vlroute.DbtCalls? # of the text up to `stop`
---@return integer stop # where the first tag that is not plain begins; past the end if there is none
return function(text, file, wants_parents)
  local calls, stop = (wants_parents and ALL_CALLS or CONFIG_CALLS):match(text)
  local found = { refs = models.NONE, sources = models.NONE }
  for _, call in ipairs(calls) do
    local kind = call.name and "refs" or call.source and "sources"
    if kind then
      found[kind] = found[kind][1] and found[kind] or {}
      table.insert(found[kind], call)
    elseif not add_settings(found, call, { file = file, line = problems.line_at(text, call[1]) }) then
      return nil, call[1]
    end
  end
  return found, stop
end
