-- Every model with its owner, table and views, as CSV or JSON.
local vlroute = require("vlroute")
local show = vlroute.resolver.show

local parser = vlroute.parser("Lists every model. The CSV is safe to open in a spreadsheet.")
parser:argument("env", "The environment (default: as for `vlroute routes`)"):args("?")
parser:flag("--stored", "List what is stored, and not what the files say")
parser:option("--format", "csv or json", "csv"):choices({ "csv", "json" })
local args = parser:parse()

local loaded = vlroute.load({ environment = args.env, stored = args.stored })
table.sort(loaded.models, function(a, b)
  return a.id < b.id
end)

local COLUMNS =
  { "model", "project", "kind", "gateway", "table", "view", "owner", "tags", "description", "path", "views" }

local rows = vlroute.json.list()
for i, model in ipairs(loaded.models) do
  rows[i] = {}
  for _, column in ipairs(COLUMNS) do
    local value = model[column]
    if args.format == "json" then
      value = value or vlroute.json.null
    elseif column == "views" then
      local names = {}
      for n, view in ipairs(value) do
        names[n] = show(view)
      end
      value = table.concat(names, " ")
    elseif type(value) == "table" then
      value = column == "tags" and table.concat(value, " ") or show(value)
    end
    rows[i][column] = value
  end
  rows[i].published = model.published -- only JSON has room for it
end

if args.format == "json" then
  print(vlroute.json.encode({ environment = loaded.environment, models = rows }, 2))
else
  io.write(vlroute.csv.encode(rows, COLUMNS))
end
