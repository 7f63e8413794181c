-- Renders the small Jinja that config files use, and tells which line each line came from.
local evaluate = require("vlroute.formats.jinja.evaluate")
local limits = require("vlroute.base.limits")
local parse = require("vlroute.formats.jinja.parse")
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.jinja.values")

local jinja = {}

---@class vlroute.Renderer
---@field pieces string[]
---@field lines integer[] # the template's line for each line of output
---@field line integer # of the statement at hand
---@field started boolean? # the last line of output has a visible character
---@field steps integer
---@field bytes integer
local Renderer = {}
Renderer.__index = Renderer

---@param text string
---@param is_literal boolean # its line ends are the template's own
function Renderer:write(text, is_literal)
  self.bytes = self.bytes + #text
  if self.bytes > limits.jinja_bytes then
    values.fail("the text grows too long")
  end
  self.pieces[#self.pieces + 1] = text
  local line = self.line
  -- A line of output belongs to the template's line where its first visible character came from.
  for piece, line_end in text:gmatch("([^\n]*)(\n?)") do
    if not self.started and piece:find("%S") then
      self.lines[#self.lines] = line
      self.started = true
    end
    if line_end ~= "" then
      line = is_literal and line + 1 or line
      self.lines[#self.lines + 1] = line
      self.started = false
    end
  end
end

---@param scope vlroute.Scope
---@param names string[]
---@param value any
local function assign(scope, names, value)
  local items = #names == 1 and { value } or values.items(value)
  for i, name in ipairs(names) do
    scope[name] = items[i]
  end
end

---@param statement vlroute.Statement
---@param outer vlroute.Scope
function Renderer:loop(statement, outer)
  local scopes = {}
  for _, item in ipairs(values.items(evaluate(statement.value, outer))) do
    local scope = setmetatable({}, { __index = outer })
    self:step()
    assign(scope, statement.names, item)
    if not statement.filter or values.is_true(evaluate(statement.filter, scope)) then
      scopes[#scopes + 1] = scope
    end
  end
  for i, scope in ipairs(scopes) do
    scope.loop = {
      index = i,
      index0 = i - 1,
      revindex = #scopes - i + 1,
      revindex0 = #scopes - i,
      first = i == 1,
      last = i == #scopes,
      length = #scopes,
    }
    self:run(statement.body, scope)
  end
  if #scopes == 0 and statement.otherwise then
    self:run(statement.otherwise, outer)
  end
end

function Renderer:step()
  self.steps = self.steps + 1
  if self.steps > limits.jinja_steps then
    values.fail("the template takes more than %d steps", limits.jinja_steps)
  end
end

---@param statements vlroute.Statement[]
---@param scope vlroute.Scope
---@return string
function Renderer:capture(statements, scope)
  local pieces, lines, started = self.pieces, self.lines, self.started
  self.pieces, self.lines = {}, { 1 }
  self:run(statements, scope)
  local text = table.concat(self.pieces)
  self.pieces, self.lines, self.started = pieces, lines, started
  return text
end

---@param statements vlroute.Statement[]
---@param scope vlroute.Scope
function Renderer:run(statements, scope)
  for _, statement in ipairs(statements) do
    self.line = statement.line
    self:step()
    if statement.type == "text" then
      self:write(statement.text, true)
    elseif statement.type == "output" then
      self:write(values.text(evaluate(statement.value, scope)), false)
    elseif statement.type == "if" then
      local holds = values.is_true(evaluate(statement.value, scope))
      self:run(holds and statement.body or statement.otherwise or {}, scope)
    elseif statement.type == "for" then
      self:loop(statement, scope)
    elseif statement.type == "set" then
      local value = statement.body and self:capture(statement.body, scope) or evaluate(statement.value, scope)
      assign(scope, statement.names, value)
    elseif statement.type == "block" then
      values.fail("vlroute does not render the tag %s", statement.text)
    else
      evaluate(statement.value, scope)
    end
  end
end

---@return vlroute.Renderer
function Renderer.new()
  return setmetatable({ pieces = {}, lines = { 1 }, line = 1, steps = 0, bytes = 0 }, Renderer)
end

---The value of a template that is one {{ expression }}, or else its text. `values.attempt` catches its faults.
---@param source string
---@param globals vlroute.Scope
---@return any
function jinja.value(source, globals)
  local statements = parse(source, "")
  if #statements == 1 and statements[1].type == "output" then
    return evaluate(statements[1].value, globals)
  end
  return Renderer.new():capture(statements, setmetatable({}, { __index = globals }))
end

---@param source string
---@param file string
---@param globals vlroute.Scope
---@return string text
---@return integer[] lines # the template's line for each line of the text
function jinja.render(source, file, globals)
  local renderer = Renderer.new()
  local ok, fault = xpcall(renderer.run, problems.trace, renderer, parse(source, file), tables.merge(globals))
  if ok then
    return table.concat(renderer.pieces), renderer.lines
  elseif type(fault) == "table" and fault.template_fault then
    problems.raise({
      origin = { file = file, line = renderer.line },
      message = "cannot render this Jinja: " .. fault.template_fault,
      help = "write the value out, or take it from env_var",
    })
  end
  error(fault, 0)
end

return jinja
