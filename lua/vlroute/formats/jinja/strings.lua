-- Python's methods of a string.
local budget = require("vlroute.formats.jinja.budget")
local format = require("vlroute.formats.jinja.format")
local functions = require("vlroute.formats.jinja.functions")
local json = require("vlroute.native.json")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local signed = functions.signed

---@type table<string, function>
local strings = {}

local SPACES =
  tables.set(values.items(" \t\n\v\f\r\28\29\30\31\u{85}\u{A0}\u{1680}\u{2028}\u{2029}\u{202F}\u{205F}\u{3000}"))
for code = 0x2000, 0x200A do
  SPACES[utf8.char(code)] = true
end

---@param subject string
---@return string
local function ascii(subject)
  budget.items(#subject)
  return subject:find("[\128-\255]") and values.fail("vlroute can do this only to ASCII text") or subject
end

---@param subject string
---@param separator string
---@param most integer? # cuts; any number if it is negative
---@return string[]
local function split_at(subject, separator, most)
  local pieces, from = tables.list(), 1
  budget.search(subject, separator)
  while separator ~= "" do
    local first, last
    if #pieces ~= most then
      first, last = subject:find(separator, from, true)
    end
    budget.items(1)
    pieces[#pieces + 1] = subject:sub(from, first and first - 1 or -1)
    if not first then
      return pieces
    end
    from = last + 1
  end
  return values.fail("the separator is empty")
end

---@param subject string
---@param most integer?
---@return string[]
local function split_words(subject, most)
  local words, characters, first = tables.list(), values.items(subject), nil
  for i = 1, #characters + 1 do
    local is_space = SPACES[characters[i] or " "]
    if first and is_space then
      words[#words + 1], first = table.concat(characters, "", first, i - 1), nil
    elseif not first and not is_space then
      if #words == most then
        return tables.extend(words, { table.concat(characters, "", i) })
      end
      first = i
    end
  end
  return words
end

strings.split = signed("self sep maxsplit", function(subject, separator, most)
  return values.or_none(separator) == json.null and split_words(subject, most) or split_at(subject, separator, most)
end)

strings.rsplit = signed("self sep maxsplit", function(subject, separator, most)
  local function reverse(text)
    local characters, reversed = values.items(text), {}
    for i = #characters, 1, -1 do
      reversed[#reversed + 1] = characters[i]
    end
    return table.concat(reversed)
  end
  local backwards = strings.split(reverse(subject), type(separator) == "string" and reverse(separator) or nil, most)
  local pieces = tables.list()
  for i = #backwards, 1, -1 do
    pieces[#pieces + 1] = reverse(backwards[i])
  end
  return pieces
end)

strings.splitlines = signed("self", function(subject)
  if subject:find("[\v\f\28-\30\194\226]") then
    ascii(subject:gsub("[\v\f\28-\30]", "\128"))
  end
  local lines = split_at(subject:gsub("\r\n?", "\n"), "\n")
  lines[#lines] = lines[#lines] ~= "" and lines[#lines] or nil
  return lines
end)

strings.partition = signed("self sep", function(subject, separator)
  local pieces = split_at(subject, separator, 1)
  return values.tuple({ pieces[1], pieces[2] and separator or "", pieces[2] or "" })
end)

strings.rpartition = signed("self sep", function(subject, separator)
  local pieces = strings.rsplit(subject, separator, 1)
  return values.tuple(pieces[2] and { pieces[1], separator, pieces[2] } or { "", "", subject })
end)

strings.join = signed("self iterable", function(separator, pieces)
  local texts, length = tables.map(values.items(pieces), values.text), 0
  for _, piece in ipairs(texts) do
    length = length + #piece + #separator
  end
  budget.items(#texts)
  budget.text(length)
  return table.concat(texts, separator)
end)

strings.replace = signed("self old new count", function(subject, old, new, count)
  return strings.join(values.text(new), split_at(subject, old, count))
end)

for name, sides in pairs({ strip = "left right", lstrip = "left", rstrip = "right" }) do
  local side = tables.words(sides)
  strings[name] = signed("self chars", function(subject, characters)
    local stripped = type(characters) == "string" and tables.set(values.items(characters)) or SPACES
    local first, last = 1, #subject
    if stripped == SPACES then -- the usual ones at once
      first = side.left and subject:match("^%s*()") or first
      last = side.right and (subject:match("^.*()%S") or 0) or last
    end
    while side.left and stripped[subject:match("^.[\128-\191]*", first)] do
      first = first + #subject:match("^.[\128-\191]*", first)
    end
    while side.right and last >= first do
      local start = utf8.offset(subject, 0, last)
      if not stripped[subject:sub(start, last)] then
        break
      end
      last = start - 1
    end
    budget.items(#subject - (last - first + 1))
    return subject:sub(first, last)
  end)
end

for _, case in ipairs({ "lower", "upper" }) do
  strings[case] = signed("self", function(subject)
    return resolver.fold(subject, case)
  end)
  strings["is" .. case] = signed("self", function(subject)
    return subject == strings[case](subject) and strings.lower(subject) ~= strings.upper(subject)
  end)
end

strings.casefold = signed("self", function(subject)
  return ascii(subject):lower()
end)

strings.capitalize = signed("self", function(subject)
  return ascii(subject):sub(1, 1):upper() .. subject:sub(2):lower()
end)

strings.title = signed("self", function(subject)
  return (ascii(subject):gsub("%a+", strings.capitalize))
end)

for name, class in pairs({ isalnum = "%w", isalpha = "%a", isdecimal = "%d", isdigit = "%d", isnumeric = "%d" }) do
  strings[name] = signed("self", function(subject)
    return ascii(subject):find("^" .. class .. "+$") ~= nil
  end)
end

---@param subject string
---@param affix string
---@param is_suffix boolean
---@return boolean
local function has_affix(subject, affix, is_suffix)
  return affix == "" or affix == (is_suffix and subject:sub(-#affix) or subject:sub(1, #affix))
end

for name, is_suffix in pairs({ startswith = false, endswith = true }) do
  strings[name] = signed("self affix", function(subject, affixes)
    for _, affix in ipairs(type(affixes) == "string" and { affixes } or values.bounded(affixes)) do
      if has_affix(subject, affix, is_suffix) then
        return true
      end
    end
    return false
  end)
end

strings.removeprefix = signed("self prefix", function(subject, prefix)
  return has_affix(subject, prefix, false) and subject:sub(#prefix + 1) or subject
end)

strings.removesuffix = signed("self suffix", function(subject, suffix)
  return has_affix(subject, suffix, true) and subject:sub(1, #subject - #suffix) or subject
end)

for prefix, split in pairs({ [""] = strings.split, r = strings.rsplit }) do
  local find = signed("self sub", function(subject, wanted)
    local pieces = split(subject, wanted .. "", 1)
    return pieces[2] and #values.items(pieces[1]) or -1
  end)
  strings[prefix .. "find"] = find
  strings[prefix .. "index"] = signed("self sub", function(subject, wanted)
    local at = find(subject, wanted)
    return at >= 0 and at or values.fail("the text lacks %s", values.repr(wanted))
  end)
end

strings.count = signed("self sub", function(subject, wanted)
  return #split_at(subject, wanted) - 1
end)

---@param subject string
---@param width integer
---@param fill string?
---@return string
local function padding(subject, width, fill)
  local count = math.max(width - #values.items(subject), 0)
  budget.text(#(fill or " ") * (count + 0.0))
  return fill == "" and values.fail("the fill is empty") or (fill or " "):rep(count)
end

strings.ljust = signed("self width fillchar", function(subject, ...)
  return subject .. padding(subject, ...)
end)

strings.rjust = signed("self width fillchar", function(subject, ...)
  return padding(subject, ...) .. subject
end)

strings.zfill = signed("self width", function(subject, width)
  local sign, digits = subject:match("^([-+]?)(.*)")
  return sign .. padding(subject, width, "0") .. digits
end)

strings.format = functions.raw(format.braces)

return strings
