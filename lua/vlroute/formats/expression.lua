-- Parses the expressions that Python and Jinja share, and Jinja's filters and tests.
local json = require("vlroute.native.json")
local limits = require("vlroute.base.limits")
local lpeg = require("lpeg")
local tables = require("vlroute.base.tables")

local expression = {}

---@class vlroute.Expression
---@field type "literal"|"name"|"attribute"|"index"|"slice"|"call"|"filter"|"test"|"unary"|"binary"|"if"|"list"|"dict"
---@field value any # of a literal; None is json.null
---@field name string # of a name, attribute, filter or test; the operator of a unary or binary
---@field object vlroute.Expression # what is indexed, called, filtered or tested; a unary's operand
---@field left vlroute.Expression? # an operand, a key, a slice's start, or what an `if` gives when true
---@field right vlroute.Expression? # an operand, a slice's end, or what an `if` gives when false
---@field step vlroute.Expression? # of a slice
---@field rest table? # of an `if`: both its results, kept here by a run
---@field is_tuple boolean? # of a list
---@field items vlroute.Expression[] # of a list or tuple; a dict's keys and values in turn; positional arguments
---@field keywords {name: string, value: vlroute.Expression}[] # a splat has the name * or **

local P, R, S, C, Cc, Cp = lpeg.P, lpeg.R, lpeg.S, lpeg.C, lpeg.Cc, lpeg.Cp

---@param quote string
local function quoted(quote)
  local ordinary = (1 - S("\\" .. quote:sub(1, 1))) ^ 1
  return P(quote) * C((ordinary + P("\\") * 1 + (1 - P(quote))) ^ 0) * P(quote)
end

---Captures what is between the quotes.
expression.STRING = quoted('"""') + quoted("'''") + quoted('"') + quoted("'")
expression.COMMENT = "#" * (1 - P("\n")) ^ 0

local NO_BREAK_SPACE = "\u{A0}"
local space = (S(" \t\n\f") + NO_BREAK_SPACE + "\\\n" + expression.COMMENT) ^ 0
local digits = R("09") * (R("09") + "_") ^ 0
local number = digits * ("." * digits) ^ -1 * (S("eE") * S("+-") ^ -1 * digits) ^ -1
local letter = R("az", "AZ", "\128\255") + "_" - NO_BREAK_SPACE
local word = letter * (letter + R("09")) ^ 0
local operator = P("**") + "//" + "==" + "!=" + "<=" + ">=" + ":=" + 1
-- Each gives a token's type, prefix and text.
local kinds = Cc("string") * C(S("rRbBuUfF") ^ -2) * expression.STRING
  + Cc("number", "") * C(number)
  + Cc("name", "") * C(word)
  + Cc("operator", "") * C(operator)
  + Cc("end", "", "")
local token = space * Cp() * kinds * Cp()

local CLOSERS = { ["("] = ")", ["["] = "]", ["{"] = "}" }
local ESCAPES = { a = "\a", b = "\b", f = "\f", n = "\n", r = "\r", t = "\t", v = "\v", ["\n"] = "" }
local NO_TEST_ARGUMENT = tables.words("and or if else")
local CONSTANTS = tables.by_word({ [true] = "True true", [false] = "False false", [json.null] = "None none" })

-- How tightly each operator binds.
local NOT, COMPARISON = 3, 4
local POWERS = tables.by_word({
  [1] = "or",
  [2] = "and",
  [COMPARISON] = "== != < <= > >= in not",
  [5] = "+ -",
  [6] = "~",
  [7] = "* / // %",
  [8] = "**",
})

---@param base integer
---@return fun(digits: string): string
local function character_in(base)
  return function(code)
    return utf8.char(math.min(tonumber(code, base), 0x10FFFF))
  end
end

local hex, octal = R("09", "af", "AF"), R("07")
local four_hex = hex * hex * hex * hex
local escaped = ("x" * C(hex * hex) + "u" * C(four_hex) + "U" * C(four_hex * four_hex)) / character_in(16)
  + octal * octal ^ -2 / character_in(8)
  + C(S("\\'\""))
  + S("abfnrtv\n") / ESCAPES
local unescaped = lpeg.Cs((("\\" * escaped) / 1 + 1) ^ 0)

---@param body string
---@return string
local function unescape(body)
  return body:find("\\", 1, true) and unescaped:match(body) or body
end

---Stands on one token at a time. A fault calls `fail`, which must not return.
---@class vlroute.ExpressionParser
---@field source string
---@field fail fun(position: integer, message: string)
---@field type "string"|"number"|"name"|"operator"|"end"
---@field text string # of a string, what is between its quotes
---@field prefix string # of a string
---@field position integer
---@field after integer
---@field depth integer
local Parser = {}
Parser.__index = Parser

---@param source string
---@param position integer
---@param fail fun(position: integer, message: string)
---@return vlroute.ExpressionParser
function expression.parser(source, position, fail)
  local parser = setmetatable({ source = source, fail = fail, after = position, depth = 0 }, Parser)
  parser:advance()
  return parser
end

function Parser:advance()
  self.position, self.type, self.prefix, self.text, self.after = token:match(self.source, self.after)
end

---@param text string # an operator or a keyword
---@return boolean
function Parser:at(text)
  return self.text == text and self.type ~= "string"
end

---@param text string
---@return boolean
function Parser:accept(text)
  local found = self:at(text)
  if found then
    self:advance()
  end
  return found
end

---@param text string
function Parser:expect(text)
  if not self:accept(text) then
    self.fail(self.position, ("%s should stand here"):format(text))
  end
end

---@return string
function Parser:name()
  local name = self.text
  if self.type ~= "name" then
    self.fail(self.position, "a name should stand here")
  end
  self:advance()
  return name
end

---Calls `read` for each item up to `close`, with commas between and perhaps after them.
---@param close string
---@param read fun()
---@return boolean has_comma
function Parser:each(close, read)
  local has_comma = false
  while not self:at(close) do
    read()
    if not self:accept(",") then
      break
    end
    has_comma = true
  end
  self:expect(close)
  return has_comma
end

---Takes the `name=`, `*` or `**` before an argument, if there is one.
---@return string?
function Parser:keyword()
  local name = self.text
  if self.type == "name" and self.source:find("^%s*=[^=]", self.after) then
    self:advance()
  elseif not self:at("*") and not self:at("**") then
    return nil
  end
  self:advance()
  return name
end

---Reads the arguments in brackets, if any stand here, into `node`.
---@param node table
---@return vlroute.Expression
function Parser:arguments(node)
  node.items, node.keywords = {}, {}
  if self:accept("(") then
    self:each(")", function()
      local name = self:keyword()
      local value = self:expression()
      if name then
        table.insert(node.keywords, { name = name, value = value })
      else
        table.insert(node.items, value)
      end
    end)
  end
  return node
end

---@return table
function Parser:string()
  local pieces = {}
  while self.type == "string" do
    if self.prefix:find("[fF]") and self.text:find("{", 1, true) then
      self.fail(self.position, "an f-string is computed")
    end
    pieces[#pieces + 1] = self.prefix:find("[rR]") and self.text or unescape(self.text)
    self:advance()
  end
  return { type = "literal", value = table.concat(pieces) }
end

---@return table
function Parser:brackets()
  local open, items = self.text, {}
  self:advance()
  local is_dict = open == "{"
  local has_comma = self:each(CLOSERS[open], function()
    items[#items + 1] = self:expression()
    is_dict = is_dict and self:accept(":") -- else it is a Python set
    if is_dict then
      items[#items + 1] = self:expression()
    end
  end)
  if open == "(" and #items == 1 and not has_comma then
    return items[1]
  end
  return { type = is_dict and "dict" or "list", items = items, is_tuple = open == "(" or nil }
end

---@return table
function Parser:primary()
  local text = self.text
  if self.type == "string" then
    return self:string()
  elseif self:at("(") or self:at("[") or self:at("{") then
    return self:brackets()
  elseif self.type == "number" then
    self:advance()
    return { type = "literal", value = tonumber((text:gsub("_", ""))) }
  elseif self.type ~= "name" then
    self.fail(self.position, "a value should stand here")
  end
  self:advance()
  return CONSTANTS[text] == nil and { type = "name", name = text } or { type = "literal", value = CONSTANTS[text] }
end

---@param object table
---@return table
function Parser:subscript(object)
  local node = { type = "index", object = object }
  if not self:at(":") then
    node.left = self:expression()
  end
  if self:accept(":") then
    node.type = "slice"
    node.right = not self:at("]") and not self:at(":") and self:expression() or nil
    node.step = self:accept(":") and not self:at("]") and self:expression() or nil
  end
  self:expect("]")
  return node
end

---@param object table
---@return table
function Parser:test(object)
  local negated = self:accept("not")
  local name = self:name()
  local is_value = self.type == "string" or self.type == "number" or self:at("[")
  local is_bare = is_value or self.type == "name" and not NO_TEST_ARGUMENT[self.text]
  local node = self:arguments({ type = "test", object = object, name = name })
  if is_bare then
    node.items[1] = self:postfix(true)
  end
  return negated and { type = "unary", name = "not", object = node } or node
end

---@return boolean
function Parser:is_too_deep()
  return self.depth > 10 * limits.nesting
end

---Counts a level of the tree that is being built, which evaluation will have to climb down.
function Parser:deepen()
  self.depth = self.depth + 1
  if self:is_too_deep() then
    self.fail(self.position, "the expression is nested too deeply")
  end
end

---A sign binds more tightly than a filter, and less than a subscript.
---@return table
function Parser:signed()
  if not self:at("-") and not self:at("+") then
    return self:primary()
  end
  local name = self.text
  self:deepen()
  self:advance()
  return { type = "unary", name = name, object = self:postfix(true) }
end

---@param is_unfiltered boolean? # stop before a filter or a test
---@return table
function Parser:postfix(is_unfiltered)
  local node = self:signed()
  while true do
    if self.type ~= "operator" and self.text ~= "is" then
      return node
    elseif self:accept(".") then
      node = self.text:find("^%d+$") and { type = "index", object = node, left = self:primary() }
        or { type = "attribute", object = node, name = self:name() }
    elseif self:accept("[") then
      node = self:subscript(node)
    elseif self:at("(") then
      node = self:arguments({ type = "call", object = node })
    elseif is_unfiltered then
      return node
    elseif self:accept("|") then
      node = self:arguments({ type = "filter", object = node, name = self:name() })
    elseif self:accept("is") then
      node = self:test(node)
    else
      return node
    end
    self:deepen()
  end
end

---Is this - or % the start of a Jinja tag's end?
---@return boolean
function Parser:at_tag_end()
  return self.source:find("^[-+]?[%%}]}", self.position) ~= nil
end

---Reads operators that bind more tightly than `floor`.
---@param floor integer
---@return vlroute.Expression
function Parser:operators(floor)
  local depth = self.depth
  local node
  self:deepen()
  if self:accept("not") then
    node = { type = "unary", name = "not", object = self:operators(NOT) }
  else
    node = self:postfix()
  end
  local compared -- the right side of a comparison, which the next one shares: a < b < c
  while self.type ~= "string" and (POWERS[self.text] or 0) > floor and not self:at_tag_end() do
    local name = self.text
    self:deepen()
    self:advance()
    local right_floor = POWERS[name]
    if name == "not" then
      self:expect("in")
      name = "not in"
    end
    local right = self:operators(right_floor)
    local is_comparison = right_floor == COMPARISON
    if is_comparison and compared then
      local link = { type = "binary", name = name, left = compared, right = right }
      node = { type = "binary", name = "and", left = node, right = link }
    else
      node = { type = "binary", name = name, left = node, right = right }
    end
    compared = is_comparison and right or nil
  end
  self.depth = depth
  return node
end

---@return vlroute.Expression
function Parser:expression()
  local depth = self.depth
  local node = self:operators(0)
  while self:accept("if") do
    self:deepen()
    node = { type = "if", left = node, object = self:operators(0) } --[[@as table]]
    node.right = self:accept("else") and self:expression() or nil
  end
  self.depth = depth
  return node
end

return expression
