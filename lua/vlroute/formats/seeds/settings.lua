-- A seed's csv_settings, from their text in the MODEL block to what the reader needs.
local problems = require("vlroute.base.problems")
local resolver = require("vlroute.native.resolver")
local tables = require("vlroute.base.tables")
local terms = require("vlroute.formats.terms")
local wording = require("vlroute.base.wording")

local settings = {}

---@class vlroute.CsvSettings: vlroute.CsvSyntax
---@field delimiter string? # found from the file if it is not set
---@field encoding string?
---@field na_values table<string|true, string[]> # by column in lower case; `true` stands for all columns
---@field keep_default_na boolean

-- What pandas, and so SQLMesh, takes for a missing value.
local DEFAULT_NULLS = tables.merge(
  tables.words("#N/A #NA -1.#IND -1.#QNAN -NaN -nan 1.#IND 1.#QNAN <NA> N/A NA NULL NaN None n/a nan null"),
  tables.set({ "", "#N/A N/A" })
)
local ESCAPES = { ["\\t"] = "\t", ["\\n"] = "\n", ["\\r"] = "\r", ["\\r\\n"] = "\r\n", ["\\\\"] = "\\" }
local FLAGS = tables.by_word({ [true] = "true 1", [false] = "false 0" })

---@param text string
---@return boolean?, string
local function flag(text)
  return FLAGS[text:lower()], "true or false"
end

---@param text string
---@return string?, string
local function character(text)
  text = ESCAPES[text] or text
  return utf8.len(text) == 1 and text or nil, "one character"
end

---@param text string
---@param dialect vlroute.Dialect
---@return string[]
local function null_spellings(text, dialect)
  local spellings = {}
  for _, item in ipairs(terms.list(text, dialect)) do
    local word = terms.scalar(item, dialect)
    if word:find("^%-?%d+$") then
      tables.extend(spellings, { word, word .. ".0" })
    elseif item:lower() == "true" or item:lower() == "false" then
      tables.extend(spellings, { word:lower(), word:upper(), word:sub(1, 1):upper() .. word:sub(2):lower() })
    else
      spellings[#spellings + 1] = word
    end
  end
  return spellings
end

---Reads one value, a list of them, or `(column = (value, ...), ...)`.
---@param text string
---@param dialect vlroute.Dialect
---@return table<string|true, string[]>
local function na_values(text, dialect)
  local term = terms.parse(text, dialect)
  if term.type ~= "list" then
    return { [true] = { text, text:find("^%-?%d+$") and text .. ".0" or nil } }
  end
  local by_column = {}
  for _, entry in ipairs(terms.entries(text, dialect)) do
    if entry.key.type ~= "symbol" and entry.value:find("^[^.]") then
      by_column[resolver.fold(entry.key.value, "lower")] = null_spellings(entry.value, dialect)
    end
  end
  return next(by_column) and by_column or { [true] = null_spellings(text, dialect) }
end

---Each gives a setting's value, or nil and what it should have been.
---@type table<string, fun(text: string, dialect: vlroute.Dialect): any, string?>
local READERS = {
  delimiter = function(text)
    text = ESCAPES[text] or text
    return text:find("^[^\r\n]+$") and text or nil, "the text between two values"
  end,
  quotechar = character,
  doublequote = flag,
  escapechar = character,
  skipinitialspace = flag,
  lineterminator = function(text)
    text = ESCAPES[text] or text
    return character(text:find("^[\r\n]+$") and "\n" or text)
  end,
  encoding = function(text)
    return text:match("^%w[%w_ .:-]*$"), "a name such as 'cp1252'"
  end,
  na_values = na_values,
  keep_default_na = flag,
}

---@param written table<string, string>
---@param dialect vlroute.Dialect
---@param file string # the seed's, for errors
---@return vlroute.CsvSettings
function settings.read(written, dialect, file)
  local read = { quotechar = '"', doublequote = true, lineterminator = "\n", na_values = {}, keep_default_na = true }
  for key, text in tables.sorted(written) do
    if not READERS[key] then
      problems.raise({
        origin = { file = file },
        message = ("%s is none of the csv_settings"):format(key),
        help = "in its model, use " .. wording.series(tables.keys(READERS), "or"),
      })
    end
    local value, expected = READERS[key](text, dialect)
    if value == nil then
      problems.raise({
        origin = { file = file },
        message = ("its %s is %q, and should be %s"):format(key, text, expected),
        help = "correct csv_settings in its model",
      })
    end
    read[key] = value
  end
  return read
end

---The texts that stand for NULL in a column.
---@param csv vlroute.CsvSettings
---@param column string # as the header has it
---@return table<string, true>
function settings.nulls(csv, column)
  local own = csv.na_values[true] or csv.na_values[resolver.fold(column, "lower")]
  return tables.merge(csv.keep_default_na and DEFAULT_NULLS or nil, tables.set(own or {}))
end

return settings
