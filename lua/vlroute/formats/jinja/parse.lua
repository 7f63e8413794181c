-- Parses a Jinja template into statements.
local expression = require("vlroute.formats.expression")
local limits = require("vlroute.base.limits")
local line_counter = require("vlroute.formats.lines")
local problems = require("vlroute.base.problems")

---@class vlroute.Statement
---@field type "text"|"output"|"if"|"for"|"set"|"do"|"block"
---@field line integer
---@field text string # of a `block`, its tag
---@field value vlroute.Expression? # what is printed, tested, looped over, assigned or done
---@field names string[] # what a `for` or `set` assigns to; of a `block`, the words in its tag
---@field filter vlroute.Expression? # of a `for`
---@field body vlroute.Statement[]
---@field otherwise vlroute.Statement[]? # an `elif` is an `if` here

---@class vlroute.TemplateParser
---@field source string
---@field file string
---@field at integer
---@field line_at fun(position: integer): integer
---@field depth integer
---@field last integer # the template is read no further than the statement that holds this position
---@field tag vlroute.ExpressionParser # within the current tag
local Parser = {}
Parser.__index = Parser

---@param position integer
---@param message string
function Parser:fail(position, message)
  problems.raise({
    origin = { file = self.file, line = self.line_at(position) },
    message = "cannot read this Jinja: " .. message,
    help = "vlroute reads {{ expressions }} and the tags if, for, set, do and raw",
  })
end

---Moves past a tag's end, and past the space after it if it has a minus.
---@param minus string
---@param after integer
function Parser:leave(minus, after)
  self.at = minus == "-" and self.source:match("^%s*()", after) or after
end

---@param close string # a pattern
function Parser:close(close)
  local minus, after = self.source:match("^([-+]?)" .. close .. "()", self.tag.position)
  if not minus then
    self:fail(self.tag.position, "the tag should end here")
  end
  self:leave(minus, after)
end

---@return string[]
function Parser:names()
  local names = {}
  repeat
    names[#names + 1] = self.tag:name()
  until not self.tag:accept(",")
  return names
end

---Ends the current tag, and reads on into the next that has one of these names.
---@param ... string
---@return vlroute.Statement[]
---@return string? ending
function Parser:body(...)
  self:close("%%}")
  return self:block(...)
end

---@type table<string, fun(self: vlroute.TemplateParser, statement: table)>
local TAGS = {}

TAGS["if"] = function(self, statement)
  statement.value = self.tag:expression()
  local ending
  statement.body, ending = self:body("endif", "else", "elif")
  if ending == "elif" then
    statement.otherwise = { self:statement("if") }
  else
    statement.otherwise = ending == "else" and self:body("endif") or nil
    self:close("%%}")
  end
end

TAGS["for"] = function(self, statement)
  statement.names = self:names()
  self.tag:expect("in")
  statement.value = self.tag:operators(0)
  statement.filter = self.tag:accept("if") and self.tag:expression() or nil
  local ending
  statement.body, ending = self:body("endfor", "else")
  statement.otherwise = ending == "else" and self:body("endfor") or nil
  self:close("%%}")
end

TAGS["set"] = function(self, statement)
  statement.names = self:names()
  if self.tag:accept("=") then
    statement.value = self.tag:expression()
  else
    statement.body = self:body("endset")
  end
  self:close("%%}")
end

TAGS["do"] = function(self, statement)
  statement.value = self.tag:expression()
  self:close("%%}")
end

TAGS["raw"] = function(self, statement)
  self:close("%%}")
  local first, last, minus = self.source:find("{%%[-+]?%s*endraw%s*([-+]?)%%}", self.at)
  if not first then
    self:fail(self.at, "raw has no endraw")
  end
  statement.type, statement.text = "text", self.source:sub(self.at, first - 1)
  self:leave(minus, last + 1)
end

-- Blocks that vlroute can look into, but not render. The last is dbt's.
for _, name in ipairs({ "call", "filter", "macro", "with", "snapshot" }) do
  TAGS[name] = function(self, statement)
    statement.type, statement.text, statement.names = "block", name, {}
    while self.tag.type ~= "end" and not self.source:find("^[-+]?%%}", self.tag.position) do
      if self.tag.type == "name" then
        table.insert(statement.names, self.tag.text)
      end
      self.tag:advance()
    end
    statement.body = self:body("end" .. name)
    self:close("%%}")
  end
end

---Reads the rest of a tag whose name has been taken, with its body.
---@param name string
---@return vlroute.Statement
function Parser:statement(name)
  local statement = { type = name, line = self.line_at(self.tag.position) }
  self.depth = self.depth + 1
  if not TAGS[name] then
    self:fail(self.tag.position, ("the tag %s does not belong here"):format(name))
  elseif self.depth > limits.nesting then
    self:fail(self.tag.position, ("tags are nested more than %d deep"):format(limits.nesting))
  end
  TAGS[name](self, statement)
  self.depth = self.depth - 1
  return statement
end

---Reads statements up to a tag with one of these names, or to the end if none is given.
---@param ... string
---@return vlroute.Statement[]
---@return string? ending
function Parser:block(...)
  local source, statements = self.source, {}
  local start, endings = self.at, { ... }
  while self.at <= self.last or self.depth > 0 do
    local first, last, kind, minus = source:find("{([{%%#])([-+]?)", self.at)
    local text = source:sub(self.at, first and first - 1 or -1)
    if minus == "-" then
      text = text:match("^.*%S") or ""
    end
    if text ~= "" then
      statements[#statements + 1] = { type = "text", text = text, line = self.line_at(self.at) }
    end
    if not first and endings[1] then
      self:fail(start - 1, ("%s is missing"):format(endings[1]))
    elseif not first then
      return statements
    elseif kind == "#" then
      local close = source:find("#}", last + 1, true) or self:fail(first, "a comment is never closed")
      self:leave(source:sub(close - 1, close - 1), close + 2)
    else
      self.tag = expression.parser(source, last + 1, function(position, message)
        self:fail(position, message)
      end)
      local name = kind == "%" and self.tag:name()
      for _, ending in ipairs(endings) do
        if name == ending then
          return statements, ending
        end
      end
      if name then
        statements[#statements + 1] = self:statement(name)
      else
        statements[#statements + 1] = { type = "output", line = self.line_at(first), value = self.tag:expression() }
        self:close("}}")
      end
    end
  end
  return statements
end

---@param source string
---@param file string
---@param last integer? # the last position of interest
---@return vlroute.Statement[]
return function(source, file, last)
  local parser = { source = source, file = file, last = last or #source, at = 1, depth = 0 }
  parser.line_at = line_counter(source)
  return (setmetatable(parser, Parser):block())
end
