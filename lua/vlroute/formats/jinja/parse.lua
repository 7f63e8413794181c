-- Parses a Jinja template into statements.
local expression = require("vlroute.formats.expression")
local limits = require("vlroute.base.limits")
local line_counter = require("vlroute.formats.lines")
local problems = require("vlroute.base.problems")

---@class vlroute.Statement
---@field type "text"|"output"|"if"|"for"|"set"|"do"|"with"|"filter"|"macro"|"call"|"break"|"continue"|"block"
---@field line integer
---@field text string # of a `block`, its tag; of a `macro`, its name
---@field value vlroute.Expression? # what is printed, tested, looped over, assigned, called or done
---@field names string[] # what a `for`, `set` or `with` assigns to; parameters; of a `block`, its name
---@field field string? # of the namespace that a `set` assigns to
---@field items vlroute.Expression[] # the values of a `with`
---@field keywords {name: string, value: vlroute.Expression}[] # the parameters that have defaults
---@field filter vlroute.Expression? # the test of a `for`; or the filters of a body, which they know by the name ""
---@field rest table? # all but its `value`, kept here by a run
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
    help = "vlroute reads {{ expressions }} and the tags if, for, set, do, macro, call, filter, with and raw",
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
  local names, has_brackets = {}, self.tag:accept("(")
  repeat
    names[#names + 1] = self.tag:name()
  until not self.tag:accept(",")
  if has_brackets then
    self.tag:expect(")")
  end
  return names
end

---An expression, or a tuple without its brackets.
---@return vlroute.Expression
function Parser:tuple()
  local tag = self.tag
  local first = tag:expression()
  if not tag:at(",") then
    return first
  end
  local items = { first }
  while tag:accept(",") and not tag:at_tag_end() do
    items[#items + 1] = tag:expression()
  end
  return { type = "list", items = items, is_tuple = true } --[[@as table]]
end

---@return vlroute.Expression
function Parser:filters()
  local node = { type = "name", name = "" } --[[@as table]]
  repeat
    self.tag:deepen()
    node = self.tag:arguments({ type = "filter", object = node, name = self.tag:name() })
  until not self.tag:accept("|")
  return node
end

---@param statement table
function Parser:parameters(statement)
  local tag = self.tag
  statement.names, statement.keywords = {}, {}
  if not tag:accept("(") then
    return
  end
  tag:each(")", function()
    local name = tag:name()
    table.insert(statement.names, name)
    if tag:accept(":") then -- dbt lets a type stand here
      tag:name()
      local _ = tag:at("[") and tag:primary()
    end
    if tag:accept("=") then
      table.insert(statement.keywords, { name = name, value = tag:expression() })
    end
  end)
end

---Ends the current tag, and reads on into the next that has one of these names.
---@param ... string
---@return vlroute.Statement[]
---@return string? ending
function Parser:body(...)
  self.tag:accept(":")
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
  statement.field = self.tag:accept(".") and self.tag:name() or nil
  if self.tag:accept("=") then
    statement.value = self:tuple()
  else
    statement.filter = self.tag:accept("|") and self:filters() or nil
    statement.body = self:body("endset")
  end
  self:close("%%}")
end

TAGS["do"] = function(self, statement)
  statement.value = self:tuple()
  self:close("%%}")
end

TAGS["raw"] = function(self, statement)
  self:close("%%}")
  local first, last, before, minus = self.source:find("{%%([-+]?)%s*endraw%s*([-+]?)%%}", self.at)
  if not first then
    self:fail(self.at, "raw has no endraw")
  end
  local text = self.source:sub(self.at, first - 1)
  statement.type, statement.text = "text", before == "-" and (text:match("^.*%S") or "") or text
  self:leave(minus, last + 1)
end

TAGS["break"] = function(self)
  self:close("%%}")
end
TAGS["continue"] = TAGS["break"]

-- What stands in the tag that opens each of the other blocks.
---@type table<string, fun(self: vlroute.TemplateParser, statement: table)>
local HEADS = {
  macro = function(self, statement)
    statement.text = self.tag:name()
    self:parameters(statement)
  end,
  call = function(self, statement)
    self:parameters(statement)
    statement.value = self.tag:expression()
    if statement.value.type ~= "call" then
      self:fail(self.tag.position, "a call should stand here")
    end
  end,
  filter = function(self, statement)
    statement.filter = self:filters()
  end,
  with = function(self, statement)
    statement.names, statement.items = {}, {}
    while self.tag.type == "name" do
      table.insert(statement.names, self.tag:name())
      self.tag:expect("=")
      table.insert(statement.items, self.tag:expression())
      self.tag:accept(",")
    end
  end,
  snapshot = function(self, statement) -- dbt's, which is looked into but not rendered
    statement.type, statement.text, statement.names = "block", "snapshot", { self.tag:name() }
    while self.tag.type ~= "end" and not self.tag:at_tag_end() do
      self.tag:advance()
    end
  end,
}

for name, read_head in pairs(HEADS) do
  TAGS[name] = function(self, statement)
    read_head(self, statement)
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
        statements[#statements + 1] = { type = "output", line = self.line_at(first), value = self:tuple() }
        self:close("}}")
      end
    end
  end
  return statements
end

---@param source string
---@param file string
---@param last integer? # the last position of interest
---@param first integer? # where to begin
---@return vlroute.Statement[]
return function(source, file, last, first)
  local parser = { source = source, file = file, last = last or #source, at = first or 1, depth = 0 }
  parser.line_at = line_counter(source)
  return (setmetatable(parser, Parser):block())
end
