-- Reads the value of `enabled`. SQLMesh simplifies it as SQL, and takes whatever is then no word for yes as no.
local limits = require("vlroute.base.limits")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")

local YES = tables.words("true t yes y on 1")

-- A letter for each token: b is a truth, n a number, s a string, z NULL and c a comparison.
local LETTERS = tables.by_word({
  b = "true false",
  c = "= < > !",
  z = "null",
  i = "in",
  e = "is",
  ["&"] = "and",
  ["|"] = "or",
  ["~"] = "not",
})
local TYPES = { number = "n", string = "s" }
-- A fraction, f, takes no part in arithmetic, which SQLMesh does in decimals.
local SIMPLER = {
  { "n%.n", "f" },
  { "^%-([nf])", "%1" },
  { "([-+*(c,])%-([nf])", "%1%2" },
  { "%(([nfsbz])%)", "%1" },
  { "n[-+*]n", "n" },
}

-- SQLMesh works out some comparisons, and leaves others open. AND takes the least of these, and OR the greatest.
local FALSE, OPEN, TRUE = 0, 1, 2
local WORKED_OUT = { "^b$", "^[nf]cc?[nf]$", "^scc?s$", "^[nfsz]e~?z$" }
local LEFT_OPEN = { "^[ns]~?i[ns]$", "^[ns]~?i%([ns,]+%)$", "^bcc?b$" }
local JOINS = { { "|", math.max }, { "&", math.min } }

---@class vlroute.Condition
---@field text string
---@field tokens vlroute.Token[]
---@field shape string # a letter for each token
---@field dialect vlroute.Dialect

---@param shape string
---@param patterns string[]
---@return boolean
local function fits(shape, patterns)
  return tables.filter(patterns, function(pattern)
    return shape:find(pattern) ~= nil
  end)[1] ~= nil
end

---@param condition vlroute.Condition
---@param first integer
---@param last integer
---@return integer?
local function compare(condition, first, last)
  local shape, dialect = condition.shape:sub(first, last), condition.dialect
  for _ = 1, limits.nesting do
    local before = shape
    for _, step in ipairs(SIMPLER) do
      shape = shape:gsub(step[1], step[2])
    end
    if shape == before then
      break
    end
  end
  if fits(shape, WORKED_OUT) then
    local text = condition.text:sub(condition.tokens[first].first, condition.tokens[last].last)
    local holds = require("vlroute.owners.files.conditions").holds(text, dialect)
    return holds ~= nil and (holds and TRUE or FALSE) or nil
  end
  local has_numbers_for_truths = dialect.base == "tsql" or dialect.base == "fabric"
  return fits(shape, LEFT_OPEN) and not (has_numbers_for_truths and shape:find("b")) and OPEN or nil
end

---@param condition vlroute.Condition
---@param first integer
---@param last integer
---@param depth integer
---@return integer?
local function simplify(condition, first, last, depth)
  if first > last or depth > limits.nesting then
    return nil
  end
  local shape = condition.shape:sub(first, last)
  local outside = shape:gsub("%b()", function(inner)
    return ("_"):rep(#inner)
  end)
  for _, join in ipairs(JOINS) do
    if outside:find(join[1], 1, true) then
      local result
      for from, to in (outside .. join[1]):gmatch("().-()" .. join[1]) do
        local part = simplify(condition, first + from - 1, first + to - 2, depth + 1)
        if not part then
          return nil
        end
        result = join[2](result or part, part)
      end
      return result
    end
  end
  if shape:find("^~") then
    local inner = simplify(condition, first + 1, last, depth + 1)
    return inner and TRUE - inner
  elseif shape:find("^%b()$") then
    return simplify(condition, first + 1, last - 1, depth + 1)
  end
  return compare(condition, first, last)
end

---@param text string # with its variables put in
---@param dialect vlroute.Dialect
---@return boolean? # nil unless it is one value, or comparisons of literals with AND, OR and NOT
---@return boolean? is_open # it is false only because SQLMesh does not work it out
return function(text, dialect)
  local tokens = sql.tokens(text, dialect.syntax) or {}
  local first, last = 1, #tokens
  while first < last and tokens[first].text == "(" and tokens[last].text == ")" do
    first, last = first + 1, last - 1
  end
  if first == last and tokens[first].type ~= "symbol" then
    return YES[tokens[first].value:lower()] or false
  end
  local shape = table.concat(tables.map(tokens, function(token)
    return TYPES[token.type] or LETTERS[token.text:lower()] or token.text:match("^[-+*.,()]$") or "?"
  end))
  local result = simplify({ text = text, tokens = tokens, shape = shape, dialect = dialect }, 1, #tokens, 0)
  return result and result == TRUE, result == OPEN
end
