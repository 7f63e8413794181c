-- Times and durations, in whole seconds.
local problems = require("vlroute.base.problems")
local tables = require("vlroute.base.tables")

local clock = {}

local LONGEST_TEXT, MOST_SECONDS = 200, 1e11
local UNIT_SECONDS = tables.by_word({
  [1] = "s sec secs second seconds",
  [60] = "m min mins minute minutes",
  [3600] = "h hr hrs hour hours",
  [86400] = "d day days",
  [7 * 86400] = "w wk wks week weeks",
  [30 * 86400] = "mo month months",
  [365 * 86400] = "y yr yrs year years",
})

---Reads "7d", "36 hours" or SQLMesh's "in 1 week".
---@param text string
---@return integer? seconds
function clock.duration(text)
  if #text > LONGEST_TEXT then
    return nil
  end
  text = text:lower():gsub("^%s*in%s+", ""):gsub("%f[%a]an?%s", "1 "):gsub("%f[%a]and%f[%A]", "")
  local total = 0.0 -- a float cannot wrap around
  local rest, terms = text:gsub("(%d+%.?%d*)%s*(%a+)", function(count, word)
    if UNIT_SECONDS[word] then
      total = total + tonumber(count) * 1.0 * UNIT_SECONDS[word]
      return ""
    end
  end)
  if terms == 0 or rest:find("[^%s,]") or total >= MOST_SECONDS then
    return nil
  end
  return math.floor(total)
end

---Reads an ISO 8601 date or time. Without an offset it is UTC.
---@param text string
---@return integer? seconds # since 1970
function clock.parse(text)
  local year, month, day, rest = text:match("^(%d%d%d%d)%-(%d%d?)%-(%d%d?)(.*)$")
  if not year then
    return nil
  end
  local hour, minute, second, zone = rest:match("^[T ](%d%d):(%d%d):?(%d?%d?)%.?%d*%s*(.*)$")
  local sign, zone_hours, zone_minutes = (zone or ""):match("^([+-])(%d%d):?(%d?%d?)$")
  if not (rest == "" or zone == "" or zone == "Z" or sign) then
    return nil
  end
  ---@param digits string?
  ---@return integer
  local function number(digits)
    return math.tointeger(tonumber(digits or "") or 0) --[[@as integer]]
  end
  -- Counting from March puts the leap day at the end of the year.
  local months = number(year) * 12 + number(month) - 3
  local y, m = months // 12, months % 12
  local days = y * 365 + y // 4 - y // 100 + y // 400 + (153 * m + 2) // 5 + number(day) - 719469
  local date = os.date("!*t", days * 86400)
  if date.month ~= number(month) or number(hour) > 23 or number(minute) > 59 or number(second) > 60 then
    return nil
  end
  local offset = (number(zone_hours) * 60 + number(zone_minutes)) * (sign == "-" and -60 or 60)
  return days * 86400 + number(hour) * 3600 + number(minute) * 60 + number(second) - offset
end

---@param seconds integer
---@return string
function clock.format(seconds)
  return os.date("!%Y-%m-%dT%H:%M:%SZ", seconds) --[[@as string]]
end

---The time, unless VLROUTE_NOW fixes it.
---@param env table<string, string>
---@return integer
function clock.now(env)
  local fixed = env.VLROUTE_NOW
  if not fixed or fixed == "" then
    return os.time()
  end
  return clock.parse(fixed)
    or problems.raise({
      origin = { file = "VLROUTE_NOW" },
      message = ("%q is not a time"):format(fixed),
      help = "write it as in 2030-01-31T12:00:00Z",
    })
end

return clock
