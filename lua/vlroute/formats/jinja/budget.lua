-- Counts a template's work, with that of the macros and templates that it calls, so that none runs or grows forever.
local limits = require("vlroute.base.limits")

local budget = {}

local BYTES_A_STEP, ITEMS_A_STEP = 256, 8
local spent, open = 0, 0

local OPENED = setmetatable({}, {
  __close = function()
    open = open - 1
  end,
})

---Starts a count, unless one is going on.
---@return table # to be closed
function budget.open()
  spent = open == 0 and 0 or spent
  open = open + 1
  return OPENED
end

---@param steps number
function budget.spend(steps)
  spent = spent + steps
  if spent > limits.jinja_steps and open > 0 then
    error({ template_fault = ("the template takes more than %d steps"):format(limits.jinja_steps), is_limit = true })
  end
end

---Call it before a text of this size is made.
---@param bytes number
function budget.text(bytes)
  if bytes > limits.jinja_bytes then
    error({ template_fault = "the text grows too long", is_limit = true })
  end
  budget.spend(bytes / BYTES_A_STEP)
end

---Call it before a list of this size is made or searched.
---@param count number
function budget.items(count)
  if count > limits.jinja_steps then
    error({ template_fault = "a value grows too large", is_limit = true })
  end
  budget.spend(count / ITEMS_A_STEP)
end

---Call it before one text is looked for in another, which at worst compares it at each place.
---@param text string
---@param wanted string
function budget.search(text, wanted)
  budget.spend(#text / BYTES_A_STEP * (1 + #wanted / BYTES_A_STEP))
end

---Pays for one pass over a text or a list.
---@param value any
function budget.pass(value)
  if type(value) == "string" then
    budget.text(#value)
  elseif type(value) == "table" then
    budget.items(rawlen(value))
  end
end

return budget
