-- A sources.yml of the published views, for dbt projects downstream.
local vlroute = require("vlroute")

local parser = vlroute.parser("Writes a sources.yml with one source for each published schema.")
parser:argument("env", "The environment (default: as for `vlroute routes`)"):args("?")
parser:flag("--stored", "Use what is stored, and not what the files say")
local args = parser:parse()

local models = vlroute.load({ environment = args.env, stored = args.stored }).models

---A YAML string. dbt runs Jinja over these, so a brace that would open a tag is written as an expression.
---@param text string
---@return string
local function quoted(text)
  local inert = text:find("{[{%%#]") and text:gsub("{", "{{ '{' }}") or text
  inert = inert:gsub("\127", " "):gsub("\194[\128-\159]", " ") -- YAML has no place for these controls
  return vlroute.json.encode(inert)
end

local sources, by_key, namesakes = {}, {}, {}
for _, model in ipairs(models) do
  for _, published in ipairs(model.published) do
    local view = published.view
    local key = vlroute.resolver.show({ catalog = view.catalog, schema = view.schema })
    if not by_key[key] then
      by_key[key] = { key = key, catalog = view.catalog, schema = view.schema }
      sources[#sources + 1] = by_key[key]
      namesakes[view.schema] = (namesakes[view.schema] or 0) + 1
    end
    table.insert(by_key[key], { key = view.name, description = published.shape.description or model.description })
  end
end

local function by_name(a, b)
  return a.key < b.key
end
table.sort(sources, by_name)

print("# Written by `vlroute run dbt-sources`.\nversion: 2\n\nsources:" .. (sources[1] and "" or " []"))
for _, source in ipairs(sources) do
  local is_ambiguous = namesakes[source.schema] > 1 and source.catalog
  print("  - name: " .. quoted(is_ambiguous and source.catalog .. "__" .. source.schema or source.schema))
  if source.catalog then
    print("    database: " .. quoted(source.catalog))
  end
  print("    schema: " .. quoted(source.schema))
  print("    quoting: { database: true, schema: true, identifier: true }\n    tables:")
  table.sort(source, by_name)
  for _, view in ipairs(source) do
    print("      - name: " .. quoted(view.key))
    if view.description then
      print("        description: " .. quoted(view.description))
    end
  end
end
