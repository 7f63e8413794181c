-- Reads the value of `enabled`. SQLMesh simplifies it as SQL, and takes whatever is then no word for yes as no.
local limits = require("vlroute.base.limits")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")

local YES = tables.words("true t yes y on 1")

-- A letter for each token: b is a truth, n a number, s a string and c a comparison.
local LETTERS = tables.by_word({ b = "true false", c = "= < > !", ["&"] = "and or", ["~"] = "not" })
local TYPES = { number = "n", string = "s" }
-- What SQLMesh works out. It leaves much else, such as `TRUE = TRUE`, which then disables the model.
local STEPS = {
  { "n%.n", "n" },
  { "^%-n", "n" },
  { "([(c&~])%-n", "%1n" },
  { "%(([nsb])%)", "%1" },
  { "([ns])cc?%1", "b" },
  { "~b", "b" },
  { "b&b", "b" },
}

---@param tokens vlroute.Token[]
---@return boolean
local function is_simplified(tokens)
  local shape = table.concat(tables.map(tokens, function(token)
    return TYPES[token.type] or LETTERS[token.text:lower()] or token.text:match("^[-.()]$") or "?"
  end))
  for _ = 1, limits.nesting do
    for _, step in ipairs(STEPS) do
      shape = shape:gsub(step[1], step[2])
    end
    if shape == "b" then
      return true
    end
  end
  return false
end

---@param text string # with its variables put in
---@param dialect vlroute.Dialect
---@return boolean? # nil unless it is one value, or comparisons of numbers or of strings with AND, OR and NOT
return function(text, dialect)
  local tokens = sql.tokens(text, dialect.syntax) or {}
  local first, last = 1, #tokens
  while first < last and tokens[first].text == "(" and tokens[last].text == ")" do
    first, last = first + 1, last - 1
  end
  if first == last and tokens[first].type ~= "symbol" then
    return YES[tokens[first].value:lower()] or false
  elseif is_simplified(tokens) then
    return require("vlroute.owners.files.conditions")(text, dialect)
  end
end
