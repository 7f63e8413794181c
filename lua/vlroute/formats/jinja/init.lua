-- Renders a Jinja template: to text with the line that each line came from, or to a value as dbt's settings need.
local Run = require("vlroute.formats.jinja.run")
local evaluate = require("vlroute.formats.jinja.evaluate")
local filters = require("vlroute.formats.jinja.filters")
local functions = require("vlroute.formats.jinja.functions")
local globals = require("vlroute.formats.jinja.globals")
local parse = require("vlroute.formats.jinja.parse")
local problems = require("vlroute.base.problems")
local values = require("vlroute.formats.jinja.values")

local jinja = {}

local keep = functions.signed("value", function(value)
  return value
end)

---dbt's filters for types do nothing in models and macros.
jinja.TEXT_FILTERS = { as_text = keep, as_bool = keep, as_number = keep, as_native = keep }

-- In a setting they make text of a value, and give it its type only if that text is all that is printed.
local SETTING_FILTERS = {}
for name in pairs(jinja.TEXT_FILTERS) do
  SETTING_FILTERS[name] = filters.string
end

---A scope for a template's own variables. The template cannot change what it is given.
---@param given vlroute.Scope
---@return vlroute.Scope
function jinja.scope(given)
  return setmetatable({}, {
    __index = function(_, name)
      return globals[name] or given[name]
    end,
  })
end

---@param node vlroute.Expression?
---@param scope vlroute.Scope
---@param run vlroute.TemplateRun
---@return any value
---@return string? filter # one of dbt's, which is yet to give the value its type
local function evaluate_setting(node, scope, run)
  if node and node.type == "if" then
    local holds = values.is_true(evaluate(node.object, scope, run))
    return evaluate_setting(holds and node.left or node.right, scope, run)
  elseif node and node.type == "binary" and (node.name == "and" or node.name == "or") then
    local left, filter = evaluate_setting(node.left, scope, run)
    if values.is_true(filter and values.text(left) or left) == (node.name == "or") then
      return left, filter
    end
    return evaluate_setting(node.right, scope, run)
  elseif node and node.type == "filter" and SETTING_FILTERS[node.name] then
    return evaluate(node.object, scope, run), node.name
  end
  return evaluate(node, scope, run)
end

---The value of a template that prints one value and nothing else, or else its text. `values.attempt` catches its faults.
---@param source string
---@param given vlroute.Scope
---@return any
function jinja.value(source, given)
  local statements = parse(source, "")
  local run, output, last, filter = Run.new("", statements), { bytes = 0 }, nil, nil
  run.filters, run.hides_macros, run.output = SETTING_FILTERS, true, output
  function run.print(node, scope)
    local value, typed_by = evaluate_setting(node, scope, run)
    if run.output ~= output or output[1] then
      return value
    end
    last, filter = { value = value }, typed_by
    return ""
  end
  local value, fault = run:attempt(function()
    run:statements(statements, jinja.scope(given))
    if output.doubt then
      error(output.doubt)
    elseif not last or output[2] then
      return (last and values.text(last.value) or "") .. table.concat(output)
    elseif filter then
      return filters[filter](last.value)
    end
    return last.value
  end)
  return fault and error(fault) or value
end

---The text of a template, as dbt renders a variable. `values.attempt` catches its faults.
---@param source string
---@param given vlroute.Scope
---@return string
function jinja.text(source, given)
  local statements = parse(source:gsub("\n$", ""), "", nil)
  local run = Run.new("", statements)
  run.filters, run.hides_macros = jinja.TEXT_FILTERS, true
  local text, fault = run:attempt(run.capture, statements, jinja.scope(given))
  return fault and error(fault) or text
end

---@param source string
---@param file string
---@param given vlroute.Scope
---@return string text
---@return integer[] lines # the template's line for each line of the text
function jinja.render(source, file, given)
  local statements = parse(source, file)
  local run, lines, is_started = Run.new(file, statements), { 1 }, false
  -- A line of output belongs to the template's line where its first visible character came from.
  local function note(text, line, is_literal)
    for piece, line_end in text:gmatch("([^\n]*)(\n?)") do
      if not is_started and piece:find("%S") then
        lines[#lines], is_started = line, true
      end
      if line_end ~= "" then
        line = is_literal and line + 1 or line
        lines[#lines + 1], is_started = line, false
      end
    end
  end
  local output = { bytes = 0, note = note }
  run.output = output
  local _, fault = run:attempt(run.statements, statements, jinja.scope(given))
  fault = output.doubt or fault
  if fault then
    problems.raise({
      origin = fault.origin,
      message = "cannot render this Jinja: " .. fault.template_fault,
      help = "write the value out, or take it from env_var",
    })
  end
  return table.concat(output), lines
end

return jinja
