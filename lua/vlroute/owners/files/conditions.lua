-- Works out the condition of an @IF, or the argument of an @EVAL.
-- SQLMesh runs it as Python, whose rules the Jinja evaluator shares.
local evaluate = require("vlroute.formats.jinja.evaluate")
local expression = require("vlroute.formats.expression")
local sql = require("vlroute.native.sql")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local conditions = {}

local WORDS = tables.words("and or not in is null true false")
local SYMBOLS = tables.words("( ) , . + - * = < > !")
local COMPARISONS = { ["="] = "==", ["<>"] = "!=" }

---@param tokens vlroute.Token[]
---@return string source # with a name for each string
---@return vlroute.Scope strings
local function restate(tokens)
  local pieces, strings = {}, {}
  for i, token in ipairs(tokens) do
    local text = token.text:lower()
    if token.type == "string" then
      strings["s" .. i] = token.value
      pieces[i] = " s" .. i .. " "
    elseif token.type == "number" or WORDS[text] then
      pieces[i] = " " .. text .. " "
    else
      pieces[i] = SYMBOLS[text] and text or values.fail("%s is not plain", text)
    end
  end
  local source = table.concat(pieces):gsub("[<>!=]+", COMPARISONS)
  source = source:gsub("( %d+) %. (%d+ )", "%1.%2"):gsub(" is  null ", " == none "):gsub(" is  not  null ", " != none ")
  source = source:gsub(" null  == none ", " true "):gsub(" null  != none ", " false ")
  if source:find(" null ") or source:find(" is ") or source:find(" %.") then -- Python and SQL differ over NULL
    values.fail("it is not plain")
  end
  source = source:gsub(" in (%b())", function(list) -- or a list of one would be taken for its item
    return " in [" .. list:sub(2, -2) .. "]"
  end)
  return source, strings
end

---@param tokens vlroute.Token[]
---@return any
local function work_out(tokens)
  local source, strings = restate(tokens)
  local parser = expression.parser(source, 1, function(_, message)
    values.fail("%s", message)
  end)
  local condition = parser:expression()
  parser:expect("")
  return evaluate(condition, strings)
end

---@param text string # with its variables put in
---@param dialect vlroute.Dialect
---@return any # nil unless it is only literals, arithmetic, comparisons, IN, IS NULL, AND, OR and NOT
function conditions.value(text, dialect)
  return (values.attempt(work_out, sql.tokens(text, dialect.syntax) or {}))
end

---@param text string
---@param dialect vlroute.Dialect
---@return boolean? # nil if it has no value
function conditions.holds(text, dialect)
  local value = conditions.value(text, dialect)
  return value and values.is_true(value)
end

return conditions
