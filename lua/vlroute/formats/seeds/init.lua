-- Reads a seed's CSV file into typed columns and rows. docs/seeds.md says what it accepts.
local Sheet = require("vlroute.formats.seeds.sheet")
local decode = require("vlroute.formats.seeds.encoding")
local fs = require("vlroute.base.fs")
local layout = require("vlroute.formats.seeds.layout")
local limits = require("vlroute.base.limits")
local settings = require("vlroute.formats.seeds.settings")
local tables = require("vlroute.base.tables")
local values = require("vlroute.formats.seeds.values")
local wording = require("vlroute.base.wording")

local seeds = {}

---Every column of the file. One without a name, or with another's, is named as SQLMesh would name it.
---@param sheet vlroute.Sheet
---@param dialect vlroute.Dialect
---@return vlroute.SeedColumn[]
local function header_columns(sheet, dialect)
  local columns, uses = {}, {}
  for position, written in ipairs(sheet.names) do
    local name = written == "" and "Unnamed: " .. position - 1 or written
    local folded = dialect:fold(name)
    while uses[folded] do
      name = name .. "." .. uses[folded]
      uses[folded] = uses[folded] + 1
      folded = dialect:fold(name)
    end
    uses[folded] = 1
    columns[position] = { name = folded, position = position, inferred = "text" }
  end
  return columns
end

---Only the declared columns, in their order.
---@param sheet vlroute.Sheet
---@param declared vlroute.Column[]
---@return vlroute.SeedColumn[]
local function declared_columns(sheet, declared)
  local by_key = {}
  for position, name in ipairs(sheet.names) do
    tables.add_to(by_key, layout.name_key(name), position)
  end
  local taken = {}
  return tables.map(declared, function(column)
    local positions = by_key[layout.name_key(column.name)] or {}
    if #positions > 1 then
      positions = tables.filter(positions, function(position)
        return sheet.names[position] == column.name
      end)
    end
    if #positions ~= 1 or taken[positions[1]] then
      local message = "the header should have the declared column %s once, and has %s"
      local help = "make the header and the model's columns agree"
      sheet:fail(sheet.header_start, message:format(column.name, wording.series(sheet.names)), help)
    end
    taken[positions[1]] = true
    return { name = column.name, type = column.type, position = positions[1], inferred = "text" }
  end)
end

---@param rows any[][]
---@param columns vlroute.SeedColumn[]
---@return any[][]
local function select_columns(rows, columns)
  return tables.map(rows, function(row)
    local selected = {}
    for i = 1, #columns do
      selected[i] = row[columns[i].position]
    end
    return selected
  end)
end

---@param bytes string # the file's
---@param definition vlroute.Definition
---@param dialect vlroute.Dialect
---@return vlroute.Seed
function seeds.parse(bytes, definition, dialect)
  local file, declared = assert(definition.seed), definition.columns or {}
  local csv = settings.read(definition.csv_settings or {}, dialect, file)
  local sheet = Sheet.read(decode(bytes, csv.encoding, file), file, csv, declared)
  local columns = declared[1] and declared_columns(sheet, declared) or header_columns(sheet, dialect)
  for _, column in ipairs(columns) do
    values.mark_nulls(sheet, column, settings.nulls(csv, sheet.names[column.position]))
  end
  values.apply_types(sheet, columns)
  return { columns = columns, rows = declared[1] and select_columns(sheet.rows, columns) or sheet.rows }
end

---@param definition vlroute.Definition
---@param dialect vlroute.Dialect
---@return vlroute.Seed
function seeds.read(definition, dialect)
  return seeds.parse(fs.read_bytes(assert(definition.seed), limits.data_bytes), definition, dialect)
end

return seeds
