-- Reads the values in a MODEL block: single words, lists, and the little language of blueprints.
local limits = require("vlroute.base.limits")
local problems = require("vlroute.base.problems")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")

local terms = {}

---@class vlroute.Term
---@field type "literal"|"sql"|"variable"|"list"|"pair"|"call"|"lambda"
---@field text string? # as written, if it was written in SQL
---@field name string # in lower case: a variable's, a macro's, a pair's key or a lambda's parameter
---@field names string[]? # the parameters of a lambda that has them in brackets
---@field value any # a literal's value; the term on the right of a pair or lambda
---@field items vlroute.Term[] # of a list or call
---@field is_too_deep true? # so it was left as SQL

local NESTING = { ["("] = 1, ["["] = 1, ["{"] = 1, [")"] = -1, ["]"] = -1, ["}"] = -1 }
local BINDINGS = { [":="] = "pair", ["->"] = "lambda" }

---@param token vlroute.Token?
---@return string?
local function symbol(token)
  return token and token.type == "symbol" and token.text or nil
end

---@param tokens vlroute.Token[]
---@param at integer
---@param last integer
---@return string? # the type of the := or -> that stands here, with something after it
local function binding_at(tokens, at, last)
  return last > at + 1 and BINDINGS[(symbol(tokens[at]) or "") .. (symbol(tokens[at + 1]) or "")] or nil
end

---Splits what is within the bracket at `open` at its commas.
---@param tokens vlroute.Token[]
---@param open integer
---@return [integer, integer][] spans # the first and last token of each item
---@return integer close
function terms.split(tokens, open)
  local spans, depth, first = {}, 0, open + 1
  for i = open, #tokens do
    depth = depth + (NESTING[symbol(tokens[i])] or 0)
    if depth == 0 or (depth == 1 and symbol(tokens[i]) == ",") then
      if first < i then
        spans[#spans + 1] = { first, i - 1 }
      end
      first = i + 1
    end
    if depth == 0 then
      return spans, i
    end
  end
  return spans, #tokens + 1
end

---@param text string
---@param tokens vlroute.Token[]
---@param first integer
---@param last integer
---@param depth integer
---@param is_item boolean? # of a list, where `a = 1` is a pair
---@return table
local function read(text, tokens, first, last, depth, is_item)
  local token = tokens[first]
  local written = text:sub(token.first, tokens[last].last)
  if depth > limits.nesting then
    return { type = "sql", text = written, is_too_deep = true }
  elseif first == last and token.type == "string" then
    return { type = "literal", text = written, value = token.value }
  elseif first == last and written:find("^@[%w_]+$") then
    return { type = "variable", text = written, name = written:sub(2):lower() }
  end
  local binding, right = binding_at(tokens, first + 1, last), first + 3
  if is_item and last > first + 1 and symbol(tokens[first + 1]) == "=" and token.type ~= "variable" then
    binding, right = "pair", first + 2
  end
  if binding then
    local value = read(text, tokens, right, last, depth + 1)
    return { type = binding, text = written, name = token.value:lower(), value = value }
  end
  local is_call = token.type == "variable"
  local open = (is_call or token.text:lower() == "array") and first + 1 or first
  if open < last and NESTING[symbol(tokens[open])] == 1 then
    local spans, close = terms.split(tokens, open)
    if close == last then
      local items = {}
      for i, span in ipairs(spans) do
        items[i] = read(text, tokens, span[1], span[2], depth + 1, not is_call)
      end
      return { type = is_call and "call" or "list", text = written, name = token.text:sub(2):lower(), items = items }
    elseif open == first and spans[1] and binding_at(tokens, close + 1, last) == "lambda" then
      local names = tables.map(spans, function(span)
        return tokens[span[1]].value:lower()
      end)
      local value = read(text, tokens, close + 3, last, depth + 1)
      return { type = "lambda", text = written, name = names[1], names = names, value = value }
    end
  end
  return { type = "sql", text = written }
end

---@param text string
---@param dialect vlroute.Dialect
---@return vlroute.Term
function terms.parse(text, dialect)
  local tokens = sql.tokens(text, dialect.syntax) or {}
  return tokens[1] and read(text, tokens, 1, #tokens, 0) or { type = "sql", text = text }
end

---Raises if a part of the term was too deep to be read.
---@param term vlroute.Term
---@param origin vlroute.Origin
function terms.require_shallow(term, origin)
  if term.is_too_deep then
    problems.raise({
      origin = origin,
      message = ("values are nested more than %d deep"):format(limits.nesting),
      help = "flatten them",
    })
  elseif term.type == "pair" or term.type == "lambda" then
    terms.require_shallow(term.value, origin)
  end
  for _, item in ipairs(term.items or {}) do
    terms.require_shallow(item, origin)
  end
end

---A word, quoted name or string without its quotes. Anything longer is given as written.
---@param text string
---@param dialect vlroute.Dialect
---@return string
function terms.scalar(text, dialect)
  if text:find("^[%w_]+$") then
    return text
  elseif text:find("^'") and text:find("'", 2, true) == #text and not text:find("\\", 1, true) then
    return text:sub(2, -2)
  end
  local tokens = sql.tokens(text, dialect.syntax)
  return tokens and #tokens == 1 and tokens[1].value or text
end

---The items of a list as written, or the one value that stands for a list.
---@param text string
---@param dialect vlroute.Dialect
---@return string[]
function terms.list(text, dialect)
  local term, items = terms.parse(text, dialect), {}
  for i, item in ipairs(term.type == "list" and term.items or { term }) do
    items[i] = item.text
  end
  return items
end

---Reads `(key value, key = value)`, after any word that stands before the bracket.
---@param text string
---@param dialect vlroute.Dialect
---@return {key: vlroute.Token, value: string}[]
function terms.entries(text, dialect)
  local tokens, entries = sql.tokens(text, dialect.syntax) or {}, {}
  local open = symbol(tokens[1]) == "(" and 1 or 2
  for i, span in ipairs(symbol(tokens[open]) == "(" and terms.split(tokens, open) or {}) do
    local first, last = span[1] + 1, span[2]
    while first <= last and (symbol(tokens[first]) == "=" or symbol(tokens[first]) == ":") do
      first = first + 1
    end
    local value = first <= last and text:sub(tokens[first].first, tokens[last].last) or ""
    entries[i] = { key = tokens[span[1]], value = value }
  end
  return entries
end

return terms
