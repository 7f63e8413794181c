-- Reads a seed's dates and times as people and spreadsheets spell them, and rewrites them as SQL does.
local clock = require("vlroute.base.clock")
local tables = require("vlroute.base.tables")

local dates = {}

local MONTH_NAMES = "january february march april may june july august september october november december"
local MONTHS = { sept = 9 }
for number, name in ipairs(tables.matches(MONTH_NAMES, "%a+")) do
  MONTHS[name], MONTHS[name:sub(1, 3)] = number, number
end
local FILLERS = tables.words([[st nd rd th of at t mon tue tues wed thu thur thurs fri sat sun
  monday tuesday wednesday thursday friday saturday sunday]])
local NAMED_OFFSETS = { [""] = "", z = "+00:00", utc = "+00:00", gmt = "+00:00" }
local ADVICE = "write dates as in 2030-01-31, and times as in 2030-01-31 17:45:00"

---@class vlroute.SpelledTime
---@field clock string # 17:45:00
---@field fraction string # with its point
---@field offset string # +01:00, or nothing

---@param zone string
---@return string?
local function read_offset(zone)
  local sign, hours, minutes = zone:gsub("^utc", ""):gsub("^gmt", ""):match("^([+-])(%d%d):?(%d?%d?)$")
  if sign and #minutes ~= 1 then
    return ("%s%s:%s"):format(sign, hours, minutes == "" and "00" or minutes)
  end
  return NAMED_OFFSETS[zone]
end

---@param text string # in lower case
---@return vlroute.SpelledTime?
local function read_time(text)
  local hour, minute, rest = text:match("^(%d%d?):([0-5]%d)(.*)")
  if not hour then
    return nil
  end
  local second, after = rest:match("^:([0-5]%d)(.*)")
  local fraction, last = (after or ""):match("^[.,](%d+)(.*)")
  rest = (last or after or rest):gsub("%s", ""):gsub("\u{202F}", "")
  local half, zone = rest:match("^([ap])%.?m%.?(.*)")
  local hours, offset = tonumber(hour), read_offset(zone or rest)
  if not offset or hours > (half and 12 or 23) then
    return nil
  elseif half then
    hours = hours % 12 + (half == "p" and 12 or 0)
  end
  local time = ("%02d:%s:%s"):format(hours, minute, second or "00")
  return { clock = time, fraction = fraction and "." .. fraction or "", offset = offset }
end

---@class vlroute.SpelledDate
---@field year string
---@field first integer # the month, unless `is_open` and the column puts days first
---@field second integer
---@field is_open boolean? # the spelling does not say which of the two is the month
---@field is_dotted boolean? # those who write dots put the day first
---@field time vlroute.SpelledTime?

---@param text string # in lower case
---@return vlroute.SpelledDate?
local function read_date(text)
  local figures, month = tables.matches(text, "%d+"), nil
  for word in text:gmatch("%a+") do
    if not FILLERS[word] and (month or not MONTHS[word]) then
      return nil
    end
    month = month or MONTHS[word]
  end
  if #figures == 1 and #figures[1] == 8 then
    figures = { figures[1]:match("(....)(..)(..)") }
  end
  if #figures ~= (month and 2 or 3) or text:find("[^%w%s,./-]") then
    return nil
  end
  local is_year_first = #figures[1] == 4
  local year = table.remove(figures, is_year_first and 1 or #figures)
  if #figures[1] > 2 or #figures[#figures] > 2 then
    return nil
  end
  local first, second = month or tonumber(figures[1]), tonumber(figures[#figures])
  if month or is_year_first then
    return { year = year, first = first, second = second }
  end
  return { year = year, first = first, second = second, is_open = true, is_dotted = text:find("%d%.%s?%d") ~= nil }
end

---@param value string
---@return vlroute.SpelledDate?
local function read(value)
  local text = value:lower()
  local time_at = text:find("%f[%d]%d%d?:%d%d")
  local date = read_date(text:sub(1, (time_at or 0) - 1))
  if date and time_at then
    date.time = read_time(text:sub(time_at))
    return date.time and date
  end
  return date
end

---Tells whether days come first, by a value such as 31/01/2030 that can be read in one way only.
---@param sheet vlroute.Sheet
---@param column integer
---@param spelled table<string, vlroute.SpelledDate>
---@return boolean
local function are_days_first(sheet, column, spelled)
  local days_first, doubtful
  for i, row in ipairs(sheet.rows) do
    local date = spelled[row[column]]
    if date and date.is_open and (date.first > 12) ~= (date.second > 12) then
      if days_first == (date.second > 12) then
        sheet:fail_value(i, column, "has its day and month the other way round from the dates above it", ADVICE)
      end
      days_first = date.first > 12
    elseif date and date.is_open and date.first ~= date.second and date.first <= 12 and not date.is_dotted then
      doubtful = doubtful or i
    end
  end
  if days_first == nil and doubtful then
    sheet:fail_value(doubtful, column, "could have its day or its month first", ADVICE)
  end
  return days_first ~= false
end

---@param date vlroute.SpelledDate
---@param days_first boolean
---@param family vlroute.TypeFamily
---@return string? # nil if the calendar has no such day
local function write(date, days_first, family)
  local month, day = date.first, date.second
  if date.is_open and days_first then
    month, day = day, month
  end
  local text, time = ("%s-%02d-%02d"):format(date.year, month, day), date.time
  if not clock.parse(text) then
    return nil
  elseif family == "date" then
    return text
  elseif not time then
    return text .. " 00:00:00"
  elseif family == "timestamp" and time.offset ~= "" then -- some engines would just drop the offset
    local seconds = assert(clock.parse(text .. " " .. time.clock .. time.offset))
    return os.date("!%Y-%m-%d %H:%M:%S", seconds) .. time.fraction
  end
  return text .. " " .. time.clock .. time.fraction .. time.offset
end

---Rewrites a column of dates or timestamps.
---@param sheet vlroute.Sheet
---@param column integer
---@param family vlroute.TypeFamily
function dates.rewrite(sheet, column, family)
  local spelled, written = {}, {}
  for i, row in ipairs(sheet.rows) do
    local value = row[column]
    if value and not spelled[value] then
      spelled[value] = read(value) or sheet:fail_value(i, column, "is not a date", ADVICE)
      if #spelled[value].year ~= 4 then
        sheet:fail_value(i, column, "does not give its year in four digits", ADVICE)
      end
    end
  end
  local days_first = are_days_first(sheet, column, spelled)
  sheet:rewrite(column, function(value)
    written[value] = written[value] or write(spelled[value], days_first, family)
    return written[value]
  end, "is no day of the calendar", ADVICE)
end

---Rewrites a column of times of day.
---@param sheet vlroute.Sheet
---@param column integer
function dates.rewrite_times(sheet, column)
  sheet:rewrite(column, function(value)
    local time = read_time(value:lower():match("^%s*(.*)"))
    return time and time.clock .. time.fraction .. time.offset
  end, "is not a time of day", "write it as in 17:45:00")
end

return dates
