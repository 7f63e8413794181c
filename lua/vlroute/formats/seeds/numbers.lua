-- Reads a seed's numbers, with a decimal point or a decimal comma, and with or without marks between thousands.
local lpeg = require("lpeg")

local numbers = {}

local P, R, S, Cs = lpeg.P, lpeg.R, lpeg.S, lpeg.Cs

local space, digit = S(" \t") ^ 0, R("09")
local sign = P("+") / "" + "-" + P("−") / "-"
local exponent = S("eE") * S("+-") ^ -1 * digit ^ 1
local infinity = (P("infinity") + "Infinity" + "inf" + "Inf" + "INF") / "Infinity"

---@param whole any
---@param point any
---@return any # a pattern that gives the number as SQL writes it
local function number(whole, point)
  local finite = (whole * (point * digit ^ 0) ^ -1 + point * digit ^ 1) * exponent ^ -1
  return space * Cs(sign ^ -1 * (finite + infinity)) * space * -1
end

---@param mark string # the decimal one
---@param other string
---@return any
local function spelled_with(mark, other)
  local grouped = P(false)
  for _, between in ipairs({ other, " ", "'", "’", "\u{A0}", "\u{202F}" }) do
    local gap = P(between) / ""
    grouped = grouped + R("19") * digit ^ -2 * (gap * digit * digit * digit) ^ 1
  end
  return number(grouped + digit ^ 1, P(mark) / ".")
end

local INTEGER = P("-") ^ -1 * digit ^ 1 * -1
local DECIMAL = P("-") ^ -1 * digit ^ 1 * ("." * digit ^ 1) ^ -1 * -1
local PLAIN = number(digit ^ 1, P("."))
local SPELLED = { ["."] = spelled_with(".", ","), [","] = spelled_with(",", ".") }
local BOTH_MARKS = "%d[^%d]+%d%d%d[.,]%d"

---How one column's values can be read.
---@class vlroute.NumberSurvey
---@field is_plain boolean # all are numbers as SQLMesh reads them
---@field is_sql boolean # and as SQL writes them
---@field unfit table<string, integer> # by decimal mark, the first row that cannot be read with it
---@field doubtful integer? # the first row that the two marks read differently
---@field shows string? # the decimal mark, if a value has one and the column allows no other
---@field has table<string, boolean> # by mark, whether a value has it
---@field is_grouped boolean? # a value has both thousands and decimals

---@param survey vlroute.NumberSurvey
---@param value string
---@param row integer
local function take_in(survey, value, row)
  local with = {}
  for mark, pattern in pairs(SPELLED) do
    with[mark] = pattern:match(value)
    if not with[mark] then
      survey.unfit[mark] = survey.unfit[mark] or row
    end
    survey.has[mark] = survey.has[mark] or value:find(mark, 1, true) ~= nil
  end
  if with["."] and with[","] and with["."] ~= with[","] then
    survey.doubtful = survey.doubtful or row
  end
  if not PLAIN:match(value) then
    survey.is_plain = false
    survey.is_grouped = survey.is_grouped or value:find(BOTH_MARKS) ~= nil
  end
  survey.is_sql = survey.is_sql and with["."] == value
end

---@param rows any[][]
---@param column integer
---@return vlroute.NumberSurvey
function numbers.survey(rows, column)
  local unfit = {}
  local survey = { is_plain = true, is_sql = true, unfit = unfit, has = {} }
  local dull = INTEGER -- what would tell nothing new
  for i = 1, #rows do
    local value = rows[i][column]
    if value and not dull:match(value) then
      take_in(survey, value, i)
      if unfit["."] and unfit[","] then
        break
      elseif unfit[","] and survey.has["."] then
        dull = DECIMAL
      end
    end
  end
  for mark, other in pairs({ ["."] = ",", [","] = "." }) do
    if survey.has[mark] and unfit[other] and not unfit[mark] then
      survey.shows = mark
    end
  end
  return survey
end

---Is a column that has no declared type one of numbers? Between commas, "1,2" may as well be a list.
---@param survey vlroute.NumberSurvey
---@param sheet vlroute.Sheet
---@param file_mark string? # the decimal mark that the seed's columns show
---@return boolean
function numbers.are_meant(survey, sheet, file_mark)
  if survey.is_plain or (survey.shows and survey.is_grouped) then
    return true
  elseif sheet.delimiter == "," or not (survey.has["."] or survey.has[","]) then
    return false
  end
  return survey.shows ~= nil or not next(survey.unfit) or (file_mark ~= nil and not survey.unfit[file_mark])
end

---@param survey vlroute.NumberSurvey
---@param sheet vlroute.Sheet
---@param column integer
---@param file_mark string?
---@return string
local function choose_mark(survey, sheet, column, file_mark)
  local unfit = survey.unfit
  if unfit["."] and unfit[","] then
    local row = math.max(unfit["."], unfit[","])
    local value = sheet.rows[row][column]
    if SPELLED["."]:match(value) or SPELLED[","]:match(value) then
      sheet:fail_value(row, column, "has another decimal mark than the values above it", "use one throughout")
    end
    sheet:fail_value(row, column, "is not a number", "write it in digits alone, or list it in csv_settings' na_values")
  elseif next(unfit) or not survey.doubtful then
    return unfit["."] and "," or "."
  end
  -- Spreadsheets separate by semicolons just where they write decimal commas.
  local may_use_commas = sheet.delimiter == ";" and not sheet.is_delimiter_set
  if survey.is_plain and (sheet.delimiter == "," or not (file_mark or may_use_commas)) then
    return "."
  end
  local value = sheet.rows[survey.doubtful][column]
  local whole, fraction = value:gsub("[.,]", ""), value:gsub(",", ".")
  return file_mark
    or sheet:fail_value(
      survey.doubtful,
      column,
      ("could be %s or %s"):format(whole, fraction),
      ("write %s or %s0 there, or save the file without marks between thousands"):format(whole, value)
    )
end

---Rewrites a column as SQL writes numbers.
---@param survey vlroute.NumberSurvey
---@param sheet vlroute.Sheet
---@param column integer
---@param file_mark string?
function numbers.rewrite(survey, sheet, column, file_mark)
  local mark = choose_mark(survey, sheet, column, file_mark)
  if mark == "." and survey.is_sql then
    return
  end
  for _, row in ipairs(sheet.rows) do
    row[column] = row[column] and SPELLED[mark]:match(row[column])
  end
end

return numbers
