-- What a person at a terminal gets: colour, aligned columns, a progress bar and a question.
local problems = require("vlroute.base.problems")
local system = require("vlroute.native.system")
local tables = require("vlroute.base.tables")

local terminal = {}

local STYLES =
  { error = "1;31", warning = "1;33", help = "1;36", title = "1", faint = "2", good = "32", bad = "31", changed = "33" }
local BAR_WIDTH, BAR_DELAY, BAR_INTERVAL = 30, 0.3, 0.1

---@alias vlroute.Paint fun(style: string, text: string): string

---@param stream file*
---@return boolean
local function is_screen(stream)
  return system.is_terminal(stream) and os.getenv("TERM") ~= "dumb"
end

---Keeps text from a user's files from driving the terminal.
---@param text string
---@return string
function terminal.harmless(text)
  return text:find("^[ -~]*$") and text or (text:gsub("[\0-\8\11-\31\127]", "?"))
end

---@param stream file*
---@return vlroute.Paint
function terminal.painter(stream)
  local has_colour = is_screen(stream) and (os.getenv("NO_COLOR") or "") == ""
  return function(style, text)
    return has_colour and STYLES[style] and ("\27[%sm%s\27[0m"):format(STYLES[style], text) or text
  end
end

---East Asian characters and emoji take two columns, and combining accents none.
---@param code integer
---@return integer
local function width_of_character(code)
  if code >= 0x2E80 and code <= 0xD7A3 or code >= 0xFF01 and code <= 0xFF60 or code >= 0x1F300 then
    return 2
  end
  return code >= 0x300 and code <= 0x36F and 0 or 1
end

---The columns that text takes up.
---@param text string
---@return integer
local function width_of(text)
  if (utf8.len(text) or #text) == #text then
    return #text
  end
  local width = 0
  for _, code in utf8.codes(text) do
    width = width + width_of_character(code)
  end
  return width
end

---Orders rows by one column. Those that are the same there keep their order.
---@param rows table[]
---@param column integer? # the first by default
---@return table[]
function terminal.sorted(rows, column)
  local by_cell, ordered = {}, {}
  for _, row in ipairs(rows) do
    tables.add_to(by_cell, row[column or 1], row)
  end
  for _, same in tables.sorted(by_cell) do
    tables.extend(ordered, same)
  end
  return ordered
end

---Lines up rows. A row's `style` paints its first cell, and its `below` follows it as it is.
---@param rows table[]
---@param paint vlroute.Paint
---@param titles string[]?
---@return string
function terminal.columns(rows, paint, titles)
  if titles then
    rows = table.move(rows, 1, #rows, 2, { titles })
  end
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for i, cell in ipairs(row) do
      widths[i] = math.max(widths[i] or 0, width_of(cell))
    end
  end
  for _, row in ipairs(rows) do
    local cells = {}
    for i, cell in ipairs(row) do
      local padding = i < #row and (" "):rep(widths[i] - width_of(cell)) or ""
      local style = i == 1 and row.style or ""
      cells[i] = paint(row == titles and "title" or style, terminal.harmless(cell)) .. padding
    end
    lines[#lines + 1] = table.concat(cells, "  "):match("^.*%S") or ""
    lines[#lines + 1] = row.below
  end
  return table.concat(lines, "\n") .. (lines[1] and "\n" or "")
end

local is_bar_shown = false

function terminal.clear_progress()
  if is_bar_shown then
    io.stderr:write("\r\27[K")
    is_bar_shown = false
  end
end

---A bar that appears only once the work has taken a while.
---@return (fun(phase: string, done: integer, total: integer))?
function terminal.progress()
  if not is_screen(io.stderr) then
    return nil
  end
  local due = system.seconds() + BAR_DELAY
  return function(phase, done, total)
    if system.seconds() >= due then
      local filled = BAR_WIDTH * math.min(done, total) // total
      local bar = ("#"):rep(filled) .. ("-"):rep(BAR_WIDTH - filled)
      io.stderr:write(("\r\27[K%-10s [%s] %d/%d"):format(phase, bar, done, total))
      is_bar_shown = true
      due = system.seconds() + BAR_INTERVAL
    end
  end
end

---@param problem vlroute.Problem
function terminal.tell(problem)
  terminal.clear_progress()
  local paint = terminal.painter(io.stderr)
  local text = terminal.harmless(problems.format(problem))
  text = text:gsub("^%a+:", paint(problem.severity or "error", "%0")):gsub("\nhelp:", "\n" .. paint("help", "help:"))
  io.stderr:write(text, "\n")
end

---@param list vlroute.Problem[]
function terminal.tell_all(list)
  for _, problem in ipairs(list) do
    terminal.tell(problem)
  end
end

---Shows what is about to be done and asks whether to do it. Away from a terminal, that takes --yes.
---@param preview string
---@return boolean
function terminal.confirm(preview)
  if not system.is_terminal(io.stdin) then
    problems.raise({
      message = "this would change the warehouse, and there is no terminal to ask on",
      help = "pass --yes; nothing was changed",
    })
  end
  io.stderr:write(preview, "\nGo ahead? [y/N] ")
  local answer = (io.stdin:read("l") or ""):lower():match("%a*")
  return answer == "y" or answer == "yes"
end

return terminal
