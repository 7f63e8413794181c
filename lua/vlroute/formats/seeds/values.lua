-- Gives a seed's columns their types, and rewrites their values so that every engine casts them alike.
local dates = require("vlroute.formats.seeds.dates")
local numbers = require("vlroute.formats.seeds.numbers")
local tables = require("vlroute.base.tables")

local values = {}

---@alias vlroute.TypeFamily "text"|"integer"|"float"|"boolean"|"date"|"timestamp"|"zoned"|"time"|"other"

---@class vlroute.SeedColumn
---@field name string
---@field type string? # as declared
---@field inferred "text"|"integer"|"float"|"boolean" # counts if it is not
---@field position integer # in the file

---@type table<string, vlroute.TypeFamily>
local FAMILIES = tables.by_word({
  text = "text string varchar char character nvarchar nchar bpchar varchar2",
  integer = [[int integer bigint smallint tinyint hugeint long short byteint int2 int4 int8 int16 int32 int64
    uinteger ubigint usmallint utinyint uhugeint]],
  float = "double float real float4 float8 float32 float64 decimal dec numeric number bignumeric bigdecimal",
  boolean = "boolean bool",
  date = "date date32",
  timestamp = "timestamp datetime datetime2 timestamp_ntz timestampntz timestamp_s timestamp_ms timestamp_ns",
  zoned = "timestamptz timestamp_tz timestamp_ltz timestampltz datetimeoffset",
  time = "time timetz",
})
local TRUTHS = tables.by_word({ ["true"] = "true t yes y on 1 1.0", ["false"] = "false f no n off 0 0.0" })

local EXACT_IN_A_DOUBLE = 1 << 53

---@param declared string
---@return vlroute.TypeFamily
local function family_of(declared)
  declared = declared:lower()
  local family = not declared:find("[%[<]") and FAMILIES[declared:match("^[%w_]*")] or "other"
  return family == "timestamp" and declared:find("%swith%s") and "zoned" or family
end

---@param sheet vlroute.Sheet
---@param column integer
---@param holds fun(value: string): any
---@return integer? # the first row whose value it does not hold for
local function first_without(sheet, column, holds)
  for i, row in ipairs(sheet.rows) do
    if row[column] and not holds(row[column]) then
      return i
    end
  end
end

---@param sheet vlroute.Sheet
---@param column integer
---@return boolean
local function has_null(sheet, column)
  for _, row in ipairs(sheet.rows) do
    if not row[column] then
      return true
    end
  end
  return false
end

---@param sheet vlroute.Sheet
---@param column integer
local function rewrite_booleans(sheet, column)
  sheet:rewrite(column, function(value)
    return TRUTHS[value] or TRUTHS[value:lower():match("^%s*(%S+)%s*$")]
  end, "is neither true nor false", "write true or false, yes or no, or 1 or 0")
end

---An engine would round a fraction without a word.
---@param sheet vlroute.Sheet
---@param column integer
local function rewrite_integers(sheet, column)
  sheet:rewrite(column, function(value)
    return value:match("^%-?%d+$") or value:match("^(%-?%d+)%.0*$")
  end, "is not a whole number in digits", "correct it, or declare another type")
end

---@param value string
---@return boolean # whether a number would hold all of it, which it would not of 00501 or a long account number
local function survives_as_number(value)
  if #value > 18 and value:find("^%s*[+-]?%d+%s*$") and math.type(tonumber(value)) == "float" then
    return false
  end
  return not value:find("^%s*[+-]?0%d")
end

---As in SQLMesh, whole numbers with a gap among them are doubles; but not if that would round one.
---@param sheet vlroute.Sheet
---@param column integer
---@return "integer"|"float"
local function infer_number(sheet, column)
  local has_fraction = first_without(sheet, column, function(value)
    return value:find("^%-?%d+$")
  end)
  if has_fraction then
    return "float"
  elseif not has_null(sheet, column) then
    return "integer"
  end
  local would_round = first_without(sheet, column, function(value)
    return math.abs(tonumber(value) --[[@as number]]) <= EXACT_IN_A_DOUBLE
  end)
  return would_round and "integer" or "float"
end

---@param sheet vlroute.Sheet
---@param column integer
---@return "boolean"|"text"
local function infer_other(sheet, column)
  local has_other = first_without(sheet, column, function(value)
    return TRUTHS[value] == value or TRUTHS[value:lower()] == value:lower()
  end)
  if has_other or not sheet.rows[1] then
    return "text"
  end
  rewrite_booleans(sheet, column)
  return has_null(sheet, column) and "text" or "boolean"
end

---@param sheet vlroute.Sheet
---@param column vlroute.SeedColumn
---@return vlroute.NumberSurvey? # if it may hold numbers
local function survey_column(sheet, column)
  if column.type then
    local family = family_of(column.type)
    return (family == "integer" or family == "float") and numbers.survey(sheet.rows, column.position) or nil
  end
  local survey = numbers.survey(sheet.rows, column.position)
  local is_text = survey.unfit["."] and survey.unfit[","] or first_without(sheet, column.position, survives_as_number)
  return not is_text and survey or nil
end

---@param sheet vlroute.Sheet
---@param columns vlroute.SeedColumn[]
---@return table<vlroute.SeedColumn, vlroute.NumberSurvey> # of those that may hold numbers
---@return string? # the decimal mark that they show, if they agree
local function survey_numbers(sheet, columns)
  local surveys, shown = {}, {}
  for _, column in ipairs(sheet.rows[1] and columns or {}) do
    local survey = survey_column(sheet, column)
    surveys[column] = survey
    if survey and survey.shows and (column.type or numbers.are_meant(survey, sheet)) then
      shown[survey.shows] = true
    end
  end
  local marks = tables.keys(shown)
  return surveys, #marks == 1 and marks[1] or nil
end

---@param sheet vlroute.Sheet
---@param column vlroute.SeedColumn
---@param nulls table<string, true>
function values.mark_nulls(sheet, column, nulls)
  local position = column.position
  local has_no_blank = column.type and family_of(column.type) ~= "text"
  for _, row in ipairs(sheet.rows) do
    if nulls[row[position]] or (has_no_blank and not row[position]:find("%S")) then
      row[position] = false
    end
  end
end

---@param sheet vlroute.Sheet
---@param columns vlroute.SeedColumn[]
function values.apply_types(sheet, columns)
  local surveys, file_mark = survey_numbers(sheet, columns)
  for _, column in ipairs(columns) do
    local position, survey = column.position, surveys[column]
    local family = column.type and family_of(column.type)
    local is_numeric = survey and (family or numbers.are_meant(survey, sheet, file_mark))
    if is_numeric then
      numbers.rewrite(survey, sheet, position, file_mark)
    end
    if not family then
      column.inferred = is_numeric and infer_number(sheet, position) or infer_other(sheet, position)
    elseif family == "integer" then
      rewrite_integers(sheet, position)
    elseif family == "boolean" then
      rewrite_booleans(sheet, position)
    elseif family == "time" then
      dates.rewrite_times(sheet, position)
    elseif family == "date" or family == "timestamp" or family == "zoned" then
      dates.rewrite(sheet, position, family)
    end
  end
end

return values
