-- Reads SQL as one cloud engine would. It shares no code with vlroute's scanner, so it can catch that one's slips.
local tables = require("vlroute.base.tables")

local grammar = {}

local NESTING = { ["("] = 1, [")"] = -1, ["["] = 1, ["]"] = -1 }
local NAME_SLOTS = tables.words("name new_name column grantee privilege")
local ESCAPES = { n = "\n", r = "\r", t = "\t", b = "\b" }

function grammar.fail(kind, message, ...)
  error({ kind = kind, message = message:format(...) }, 0)
end

-- Reads up to the closing mark. `rules` says whether it may be doubled, escaped by a backslash, or span lines.
local function read_quoted(text, at, rules)
  local mark, pieces = text:sub(at, at), {}
  while true do
    local stop = text:find("[\\\n" .. mark .. "]", at + 1) or grammar.fail("syntax", "unclosed %s", mark)
    local found, following = text:sub(stop, stop), text:sub(stop + 1, stop + 1)
    pieces[#pieces + 1], at = text:sub(at + 1, stop - 1), stop
    if found == "\\" and rules.backslash then
      pieces[#pieces + 1], at = ESCAPES[following] or following, at + 1
    elseif found == mark and following == mark and rules.doubled then
      pieces[#pieces + 1], at = mark, at + 1
    elseif found == mark then
      return table.concat(pieces), at + 1
    elseif found == "\n" and rules.one_line then
      grammar.fail("syntax", "unclosed %s at the end of a line", mark)
    else
      pieces[#pieces + 1] = found
    end
  end
end

local function read_token(text, at, dialect)
  local quoting = dialect.quotes[text:sub(at, at)]
  if quoting then
    local value, after = read_quoted(text, at, quoting)
    return { type = quoting.type, value = value }, after
  end
  local word, number = text:match("^[%a_][%w_]*", at), text:match("^%d+%.?%d*", at)
  local symbol = text:match("^[<>!]=", at) or text:match("^<>", at) or text:match("^||", at) or text:match("^::", at)
  local value = word or number or symbol or text:match("^[-+*/%%=<>(),.%[%]]", at)
  if not value then
    grammar.fail("syntax", "unexpected %s at position %d", text:sub(at, at), at)
  end
  return { type = word and "word" or "symbol", value = value, keyword = value:upper() }, at + #value
end

function grammar.tokens(text, dialect)
  local tokens, at = {}, text:find("%S")
  while at do
    local after = text:match("^%-%-[^\n]*()", at) or text:match("^/%*.-%*/()", at)
    if not after then
      local token
      token, after = read_token(text, at, dialect)
      token.first, token.last, tokens[#tokens + 1] = at, after - 1, token
    end
    at = text:find("%S", after)
  end
  return tokens
end

-- Reads a dotted name as its folded parts, and gives the position after it.
function grammar.name(tokens, at, dialect)
  local parts = {}
  repeat
    local token = tokens[at]
    if not token or (token.type ~= "word" and token.type ~= "name") then
      return nil
    end
    parts[#parts + 1], at = dialect.fold(token.value, token.type == "name"), at + 2
  until not tokens[at - 1] or tokens[at - 1].keyword ~= "."
  return parts, at - 1
end

-- Reads items in parentheses, each as its tokens, and gives the position after them.
function grammar.list(tokens, at, opener)
  local items, depth = { {} }, 1
  for i = at + 1, tokens[at] and tokens[at].keyword == (opener or "(") and #tokens or 0 do
    depth = depth + (NESTING[tokens[i].keyword] or 0)
    if depth == 0 then
      return items[#items][1] and items or nil, i + 1
    elseif depth == 1 and tokens[i].keyword == "," then
      items[#items + 1] = {}
    else
      table.insert(items[#items], tokens[i])
    end
  end
end

local function read_slot(slot, tokens, at, dialect)
  local token = tokens[at]
  if not token then
    return nil
  elseif NAME_SLOTS[slot] then
    return grammar.name(tokens, at, dialect)
  elseif slot == "principal" then
    return token.type == "name" and token.value or nil, at + 1
  elseif slot == "columns" or slot == "options" then
    return grammar.list(tokens, at)
  elseif slot == "clauses" then
    local last = at - 1
    while tokens[last + 1] and tokens[last + 1].keyword ~= "AS" do
      last = last + 1
    end
    return tables.slice(tokens, at, last), last + 1
  elseif slot == "rest" then
    return table.move(tokens, at, #tokens, 1, {}), #tokens + 1
  elseif slot:find("^%l") then
    return token.type == "string" and token.value or nil, at + 1
  end
  return token.keyword == slot or nil, at + 1
end

local function read_slots(slots, tokens, at, dialect, found)
  for slot in slots:gmatch("%S+") do
    found[slot], at = read_slot(slot, tokens, at, dialect)
    if not found[slot] then
      return nil
    end
  end
  return at
end

-- Matches a form such as "DROP VIEW [IF EXISTS] name". Words in lower case are slots: those of NAME_SLOTS take a name,
-- `columns` and `options` a list, `clauses` all before AS, `rest` all that is left, and any other a string.
-- `principal` takes a quoted name and keeps its case. Gives each slot and keyword found.
function grammar.match(form, tokens, dialect)
  local found, at = {}, 1
  for required, optional in (form .. "[]"):gmatch("(.-)%[(.-)%]") do
    at = read_slots(required, tokens, at, dialect, found)
    if not at then
      return nil
    end
    local more = {}
    local after = read_slots(optional, tokens, at, dialect, more)
    for slot, value in pairs(after and more or {}) do
      found[slot] = value
    end
    at = after or at
  end
  return at > #tokens and found or nil
end

function grammar.one_of(forms, tokens, dialect)
  for _, form in ipairs(forms) do
    local found = grammar.match(form, tokens, dialect)
    if found then
      return found
    end
  end
  grammar.fail("syntax", "unexpected %s at position %d", tokens[1].value, tokens[1].first)
end

return grammar
